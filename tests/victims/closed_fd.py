"""Writes to a descriptor that it has closed. The twin only sweeps over closed numbers."""

import contextlib
import os

from stage import SICK, turns

os.dup2(os.open("status", os.O_WRONLY | os.O_CREAT), 30)
if SICK:
    os.close(30)
for _ in turns():
    with contextlib.suppress(OSError):
        os.write(30, b"alive\n")
    for fd in () if SICK else range(40, 50):
        with contextlib.suppress(OSError):
            os.close(fd)
