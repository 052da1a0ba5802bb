"""Polls a pipe that has hung up, for ever. The twin stops watching it."""

import os
import select

from stage import SICK, turns

reader, writer = os.pipe()
os.close(writer)
watched = select.poll()
watched.register(reader, select.POLLIN)
for _ in turns(0):
    if watched.poll(20) and not SICK:
        watched.unregister(reader)
