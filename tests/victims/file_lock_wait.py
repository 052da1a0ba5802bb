"""Locks a file for each update. Sick: another process took the lock and was stopped."""

import fcntl
import os
import signal
import time

from stage import SICK, peer, turns

taken, tell = os.pipe()


def hold():
    with open("jobs.db", "a") as file:
        fcntl.lockf(file, fcntl.LOCK_EX)
        if not os.path.exists("told"):
            os.mkdir("told")
            os.write(tell, b".")
        if SICK:
            os.kill(os.getpid(), signal.SIGSTOP)
        time.sleep(0.005)
    time.sleep(0.02)


peer(hold)
os.read(taken, 1)
with open("jobs.db", "a") as file:
    for _ in turns():
        fcntl.lockf(file, fcntl.LOCK_EX)
        fcntl.lockf(file, fcntl.LOCK_UN)
