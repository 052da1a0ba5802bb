"""Undoes what mail, trackers and terminals do to machine output."""
