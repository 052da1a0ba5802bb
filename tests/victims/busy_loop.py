"""Checks for a file without ever sleeping. The twin sleeps between checks."""

import os

from stage import SICK, turns

for _ in turns(0 if SICK else 0.02):
    os.path.exists("/run/go")
