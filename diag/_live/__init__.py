"""A running process as a source of records."""
