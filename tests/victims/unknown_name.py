"""Needs a name that the name server does not know. The twin's is known."""

from resolving import resolve_for_ever
from stage import SICK

resolve_for_ever("retired.example.org" if SICK else "known.example.org")
