"""Writes to a pipe as fast as it is read. Sick: the reader waits for a lock instead."""

import fcntl
import os
import time

from stage import SICK, peer, turns

lock = os.open("lock", os.O_CREAT)
fcntl.flock(lock, fcntl.LOCK_EX)
peer(lambda: time.sleep(60))
os.close(lock)
reading, writing = os.pipe()


def drain():
    if SICK:
        fcntl.flock(os.open("lock", os.O_RDONLY), fcntl.LOCK_EX)
    os.read(reading, 8192)
    time.sleep(0.02)


peer(drain)
os.close(reading)
os.write(writing, bytes(fcntl.fcntl(writing, fcntl.F_GETPIPE_SZ)))
for _ in turns(0):
    os.write(writing, b"x" * 4096)
