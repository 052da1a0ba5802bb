"""Finds its name at the end of a long search list. The twin misses only once."""

import os

from resolving import resolve_for_ever
from stage import SICK

os.environ["LOCALDOMAIN"] = "a.test bb.test ccc.test dddd.test " * SICK + "org.test example.org"
resolve_for_ever("known")
