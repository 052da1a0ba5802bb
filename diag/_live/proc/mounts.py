"""The target's file systems."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from diag._live.proc import procfs
from diag._model import notation
from diag._model.snapshots import Mount
from diag._model.source import Source

_ROW = re.compile(r"\S+ \S+ \S+ (\S+) (\S+) .*? - (\S+) (\S*) (\S+)")


class Mounted(NamedTuple):
    root: str  # the part of the file system that shows there
    path: str
    type: str
    device: str
    options: str

    def as_row(self, source: Source) -> Mount:
        return Mount(
            source=source,
            line=0,
            time=time.time(),
            text=f"{self.device} on {self.path} type {self.type}",
            path=self.path,
            device=self.device,
            type=self.type,
        )


def mounted(pid: object) -> Iterator[Mounted]:
    for row in filter(None, map(_ROW.match, procfs.read(f"{pid}/mountinfo").split("\n"))):
        yield Mounted(*(notation.unescape(word).decode(errors="replace") for word in row.groups()))


def mounts(source: Source, pid: int) -> dict[str, Mount]:
    """The process's mounts, by mount point. psutil sees only diag's."""
    return {
        each.path: each.as_row(source)
        for each in mounted(pid)
        if not f"{each.path}/".startswith(procfs.KERNEL_VIEWS)
    }


def holding(paths: Iterable[str], points: Iterable[str]) -> set[str]:
    """The mount points on which these paths lie."""
    known = set(points)
    above = ([path, *map(str, PurePosixPath(path).parents)] for path in paths)
    return {point for chain in above if (point := next(filter(known.__contains__, chain), None))}


def shortage(path: str) -> str | None:
    """What a file system has run out of, or None. It may hang: use a ChildReader."""
    try:
        usage = os.statvfs(path)
    except OSError:
        return None
    if usage.f_flag & os.ST_RDONLY:
        return None
    if usage.f_blocks and not usage.f_bavail:
        return "no blocks free"
    return "no inodes free" if usage.f_files and not usage.f_favail else None
