"""Saves its state again and again. Sick: something else has filled the file system."""

import contextlib
import os
import subprocess

from stage import SICK, turns

os.mkdir("state")
subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64k", "state", "state"], check=True)
with open("state/ballast", "wb") as ballast:
    ballast.write(bytes(65536 if SICK else 4096))
for _ in turns():
    with contextlib.suppress(OSError), open(os.path.abspath("state/jobs.new"), "wb", 0) as file:
        file.write(b"jobs")
