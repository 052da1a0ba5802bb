"""Forks a worker for each request. Sick: its user may have no more processes."""

import contextlib
import os
import resource

from stage import SICK, turns

if SICK:
    resource.setrlimit(resource.RLIMIT_NPROC, (1, 1))
os.setuid(65534)
for _ in turns(0.05):
    with contextlib.suppress(BlockingIOError):
        if worker := os.fork():
            os.waitpid(worker, 0)
        else:
            os._exit(0)
