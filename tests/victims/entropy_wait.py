"""Reads /dev/random. Sick: a FIFO stands in for it, as a seeded kernel never makes it wait."""

import os
import subprocess

from stage import SICK, turns

if SICK:
    os.mkfifo("empty")
    subprocess.run(["mount", "--bind", "empty", "/dev/random"], check=True)
source = os.open("/dev/random", os.O_RDWR)
for _ in turns():
    os.read(source, 32)
