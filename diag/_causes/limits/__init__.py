"""Limits and policy."""
