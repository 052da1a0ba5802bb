"""The kernel's messages that bear on the host as a whole, or on one of its daemons."""

import os
import re
import time
from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

from diag._daemons import family_of, recognise
from diag._live.proc import procfs
from diag._live.target import NAME_BYTES
from diag._model.checkup import DaemonRow
from diag._model.logs import LogLine
from diag._model.source import Clock, Source

DEVICE = "/dev/kmsg"
MOST_KEPT, MOST_READ = 100_000, 1_000_000  # entries; a storm of messages may have no end
RECENT = 600  # seconds for which an error that diag has no name for counts
ERROR = 3  # the level
CALL_TRACE = 40  # lines that follow the news of a hung task
_ENTRY = re.compile(r"^(\d+),\d+,(\d+),[^;\n]*;(.*)", re.MULTILINE)
_OF_THE_HOST = {"filesystem-hung", "filesystem-recovered", "descriptors-exhausted", "task-hung"}
_OF_THE_HOST |= {"device-fault", "device-complaint"}


def kernel_lines(host: str) -> list[LogLine]:
    """The latest that its buffer holds. Reading takes nothing from it. Raises OSError."""
    source = Source("dmesg", clock=Clock.EPOCH, host=host, live=True)
    with procfs.opened(DEVICE, os.O_RDONLY | os.O_NONBLOCK) as fd:
        entries = iter(partial(_next_entry, fd), b"")
        data = b"".join(deque(islice(entries, MOST_READ), MOST_KEPT))
    booted = time.time() - time.monotonic()
    lines: list[LogLine] = []
    for priority, microseconds, message in _ENTRY.findall(data.decode("utf-8", "replace")):
        if int(priority) < 8:  # programs may write there too, under other facilities
            moment = booted + int(microseconds) / 1e6
            text = f"[{time.ctime(moment)}] {message}"
            line = LogLine(source, len(lines) + 1, moment, text, "syslog", message, "kernel")
            line.is_error = int(priority) <= ERROR
            lines.append(line)
    return lines


def _next_entry(fd: int) -> bytes:
    try:
        return os.read(fd, 8192)
    except BrokenPipeError:  # the oldest have been overwritten meanwhile
        return b"\n"
    except BlockingIOError:
        return b""


def telling(lines: Sequence[LogLine], living: Sequence[DaemonRow]) -> Iterator[LogLine]:
    """Those of the host, and of its living daemons. Most others are about users' jobs."""
    traced_until = 0
    for line in lines:
        is_recent = (line.time or 0) > time.time() - RECENT
        kinds = {each.kind for each in recognise(line.message, family_of("kernel"))}
        traced_until = line.line + CALL_TRACE if "task-hung" in kinds else traced_until
        if kinds & _OF_THE_HOST or line.line <= traced_until:
            yield line
        elif is_recent and kinds:
            yield from [line] if any(mentions(line, row.name) for row in living) else ()
        elif is_recent and line.is_error:
            yield line


def mentions(line: LogLine, daemon: str) -> bool:
    """Whether the line has the daemon's whole name, as the kernel cuts it."""
    return bool(re.search(rf"\b{re.escape(daemon[:NAME_BYTES])}\b", line.message))
