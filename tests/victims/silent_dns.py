"""Asks a name server that never answers. The twin's does."""

from resolving import resolve_for_ever
from stage import SICK

resolve_for_ever("known.example.org", answered=not SICK)
