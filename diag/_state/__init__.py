"""Records in, a bounded picture of what the processes were doing out."""
