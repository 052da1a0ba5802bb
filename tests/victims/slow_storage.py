"""Syncs its journal after each record. Sick: a sync takes a fifth of a second."""

import os

import fuse
from stage import SICK, turns

fuse.mount("state", sync_seconds=0.2 * SICK)
journal = os.open("state/journal", os.O_WRONLY)
for _ in turns(0.02 if SICK else 0.1):
    os.write(journal, b"record")
    os.fsync(journal)
