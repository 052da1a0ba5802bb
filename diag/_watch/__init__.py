"""Stays attached to a daemon, and tells when a fault appears and when it clears."""
