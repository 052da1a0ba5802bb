"""Restarts a worker that faults at once. The twin's workers answer with their exit status."""

import ctypes
import os
import resource

from stage import SICK, turns

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
for number, _ in enumerate(turns(0.1)):
    if not (worker := os.fork()):
        if SICK:
            ctypes.string_at(0)
        os._exit(1 if number % 5 else 0)
    os.waitpid(worker, 0)
