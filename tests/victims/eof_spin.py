"""Waits for standard input, which is at its end, and reads it again. The twin sleeps between."""

import os
import select

from stage import SICK, turns

for _ in turns(0 if SICK else 0.02):
    select.select([0], [], [], 5)
    os.read(0, 100)
