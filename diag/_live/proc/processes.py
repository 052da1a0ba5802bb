"""Describes a process: what it is, and its limits."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress

import psutil

from diag._live.proc import procfs
from diag._live.proc.control_groups import freezer_of
from diag._live.proc.timeouts import collect_with_timeout
from diag._model.snapshots import Limit, ProcessInfo
from diag._model.source import Source
from diag._readers.listings.proc import limit

UNREADABLE = (psutil.Error, OSError)  # a process has gone, or is another user's
MEMORY_TIMEOUT = 0.5  # seconds; reading a process's memory waits while it is stuck in a page fault
_SERVICE = re.compile(r":/system\.slice/(?:[^/\n]+\.slice/)*([^/\n]+)\.service(?:/|$)", re.M)


def command_line(pid: int) -> tuple[str, ...]:
    """Its words; none if they cannot be read in time."""

    def words() -> Iterator[str]:
        with suppress(*UNREADABLE):
            yield from filter(None, psutil.Process(pid).cmdline())

    found = collect_with_timeout(words(), MEMORY_TIMEOUT)
    return tuple(os.fsencode(word).decode(errors="replace") for word in found)


def strings_of(pid: int, file: str) -> tuple[str, ...]:
    """`environ`, or `cmdline` as it is: psutil splits a title or a lone path at its spaces."""
    texts = collect_with_timeout(map(procfs.read, [f"{pid}/{file}"]), MEMORY_TIMEOUT)
    return tuple(filter(None, texts[0].split("\0"))) if texts else ()


def process_info(source: Source, pid: int) -> ProcessInfo | None:
    """None once the process has gone."""
    stat, status = procfs.stat(pid), procfs.fields(f"{pid}/status")
    tids = tuple(procfs.numbers(f"{pid}/task"))
    if stat is None or "Uid" not in status:
        return None
    freezer = freezer_of(pid)
    frozen = f", frozen by {freezer}" if freezer else ""
    return ProcessInfo(
        source=source,
        line=0,
        time=time.time(),
        text=f"{pid} ({stat.name}) State: {status['State']}, Threads: {len(tids)}{frozen}",
        pid=pid,
        name=stat.name,
        state=status["State"][0],
        parent=stat.parent,
        user=user_name(int(status["Uid"].split()[1])),  # a name can fool psutil's uids()
        command=command_line(pid),
        threads=len(tids),
        tids=tids,
        started=stat.start_time,
        seccomp=status.get("Seccomp", "0") != "0",
        unit=service_in(procfs.read(f"{pid}/cgroup"), procfs.read("self/cgroup")),
        tracer=int(status.get("TracerPid", 0)) or None,
        freezer=freezer,
    )


def service_in(groups: str, own_groups: str) -> str | None:
    """The system service that a `cgroup` file names, unless diag runs in that one too."""
    theirs, ours = _SERVICE.search(groups), _SERVICE.search(own_groups)
    return theirs[1] if theirs and not (ours and ours[1] == theirs[1]) else None


def user_name(uid: int) -> str:
    """The name in /etc/passwd, or the number. psutil's username() asks a service that may hang."""
    with suppress(OSError), open("/etc/passwd", errors="replace") as accounts:
        for account in accounts:
            if account.split(":")[2:3] == [str(uid)]:
                return account.partition(":")[0]
    return str(uid)


def limits(source: Source, pid: int) -> Iterator[Limit]:
    rows = (limit(source, 0, line, pid) for line in procfs.read(f"{pid}/limits").splitlines())
    return filter(None, rows)
