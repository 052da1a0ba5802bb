"""Life cycle."""
