"""Builds the standalone file: a shell script, then an archive of all that diag runs on."""
