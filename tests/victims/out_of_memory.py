"""Wants more than its limit for each request. Healthy: it halves the size until it fits."""

import mmap
import resource

from stage import SICK, turns

resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
for _ in turns():
    for size in [2**32] if SICK else [2**32, 2**31, 2**30, 2**29]:
        try:
            mmap.mmap(-1, size).close()
        except OSError:
            continue
