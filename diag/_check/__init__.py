"""`diag check`: this host's daemons, or other nodes, together with what the scheduler says."""
