"""What each thread is doing, and for how long it has been at it."""

import re
import time

from diag._live.proc import procfs
from diag._live.proc.processes import Stat
from diag._model.snapshots import ThreadInfo
from diag._model.source import Source

MOST_THREADS = 4096
_KERNEL_FRAME = re.compile(r"\] ([\w.]+)")


def threads(source: Source, pid: int) -> list[ThreadInfo]:
    found = []
    for tid in procfs.numbers(f"{pid}/task")[:MOST_THREADS]:
        folder = f"{pid}/task/{tid}"
        if stat := Stat.of(folder):
            found.append(
                ThreadInfo(
                    source=source,
                    line=0,
                    time=time.time(),
                    text=f"thread {tid} state {stat.state}",
                    pid=pid,
                    tid=tid,
                    state=stat.state,
                    kernel_stack=tuple(_KERNEL_FRAME.findall(procfs.read(f"{folder}/stack"))),
                )
            )
    return found
