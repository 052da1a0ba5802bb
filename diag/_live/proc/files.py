"""Reads ordinary files as the target sees them. Any read may hang: use a ChildReader."""

import errno
import fnmatch
import os
import re
import stat
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import BinaryIO, NamedTuple

from diag._live.proc import procfs

LARGEST_FILE = 4 * 2**20  # bytes, for one that is read whole
TAIL = 512 * 2**10
LONGEST_COUNT = 256 * 2**20  # bytes that are read only to number a log's lines
LONGEST_SEARCH = 64 * 2**20  # bytes at the end of a log in which a name is looked for
COUNT_TIMEOUT = 0.5  # seconds
FIRST_PERSON = 1000  # lower uids are system accounts
LONGEST_QUOTE = 400
MOST_LINKS = 40
MOST_MATCHES = 64
_BLOCK = 2**20


class Whole(NamedTuple):
    path: str
    modified: float
    data: bytes


class Bookmark(NamedTuple):
    """How far a log has been read."""

    inode: int = 0
    offset: int = 0
    lines: int | None = 0  # before the offset; None if they were too many to count


class Tail(NamedTuple):
    start: Bookmark
    end: Bookmark
    data: bytes


@contextmanager
def _located(pid: int, path: str) -> Iterator[int]:
    """A handle on a path, which opens nothing. Links never lead out of the target's root."""
    with ExitStack() as handles:

        def step(name: str, folder: int | None, flags: int) -> int:
            return handles.enter_context(procfs.opened(name, os.O_PATH | flags, folder))

        trail, names, links = [step(f"/proc/{pid}/root", None, 0)], path.split("/"), 0
        while names:
            name = names.pop(0)
            if name == "..":
                del trail[max(1, len(trail) - 1) :]
            elif name not in ("", "."):
                trail.append(step(name, trail[-1], os.O_NOFOLLOW))
            if stat.S_ISLNK(os.fstat(trail[-1]).st_mode):
                target, links = os.readlink("", dir_fd=trail.pop()), links + 1
                if links > MOST_LINKS:
                    raise OSError(errno.ELOOP, "too many links")
                names[:0] = target.split("/")
                del trail[1 if target.startswith("/") else len(trail) :]
        yield trail[-1]


def _opened(pid: int, handle: int, *, held: bool = False) -> BinaryIO:
    """The file, open. Refuses FIFOs, devices and the kernel's files: reading them has effects."""
    status = os.fstat(handle)
    is_kernels = os.readlink(f"/proc/self/fd/{handle}").startswith(procfs.KERNEL_VIEWS)
    if not stat.S_ISREG(status.st_mode) or not status.st_size or is_kernels:
        raise OSError(errno.EINVAL, "not an ordinary file")
    if not held and not _may_read(pid, status):
        raise OSError(errno.EACCES, "the target could not read it either")
    return open(os.open(f"/proc/self/fd/{handle}", os.O_RDONLY | os.O_NONBLOCK), "rb")


def _may_read(pid: int, file: os.stat_result) -> bool:
    """Whether the target could. It chooses the paths, so must not get root to read for it."""
    status = procfs.fields(f"{pid}/status")
    users = set(map(int, status.get("Uid", "").split()))
    groups = set(map(int, f"{status.get('Gid', '')} {status.get('Groups', '')}".split()))
    by_group = file.st_gid in groups and file.st_mode & stat.S_IRGRP
    return bool(users & {0, file.st_uid} or by_group or file.st_mode & stat.S_IROTH)


def matching(pid: int, pattern: str) -> list[str]:
    """The paths that a glob stands for, in order."""
    if "*" not in pattern:
        return [pattern]
    folder = pattern[: pattern.index("*")].rpartition("/")[0]
    wanted, slash, rest = pattern[len(folder) + 1 :].partition("/")
    with suppress(OSError), _located(pid, folder) as handle:
        names = sorted(fnmatch.filter(os.listdir(f"/proc/self/fd/{handle}"), wanted))
        kept = [name for name in names if not name.startswith(".") and "*" not in name]
        paths = (matching(pid, f"{folder}/{name}{slash}{rest}") for name in kept[-MOST_MATCHES:])
        return [path for some in paths for path in some]
    return []


def whole_files(pid: int, pattern: str) -> list[Whole]:
    found = []
    for path in matching(pid, pattern):
        with suppress(OSError, ValueError), _located(pid, path) as handle:
            status = os.fstat(handle)
            if status.st_size <= LARGEST_FILE:
                with _opened(pid, handle) as file:
                    found.append(Whole(path, status.st_mtime, file.read(LARGEST_FILE)))
    return found


def tail_by_path(pid: int, path: str, mark: Bookmark) -> Tail | None:
    with suppress(OSError, ValueError), _located(pid, path) as handle:
        return _tail(pid, handle, mark, held=False)
    return None


def lines_with(pid: int, path: str, wanted: re.Pattern[bytes], most: int) -> list[str]:
    """The last lines of a log in which the pattern is found."""
    with suppress(OSError, ValueError), _located(pid, path) as handle, _opened(pid, handle) as file:
        file.seek(max(0, os.fstat(handle).st_size - LONGEST_SEARCH))
        data = file.read(LONGEST_SEARCH)
        places = deque((found.start() for found in wanted.finditer(data)), maxlen=4 * most)
        starts = dict.fromkeys(data.rfind(b"\n", 0, place) + 1 for place in places)
        lines = (data[start : start + LONGEST_QUOTE].partition(b"\n")[0] for start in starts)
        return [line.decode("utf-8", "replace") for line in lines][-most:]
    return []


def tail_by_descriptor(pid: int, fd: int, mark: Bookmark) -> Tail | None:
    """The new lines of a log that the target has open, even if it is renamed or deleted."""
    with suppress(OSError), procfs.opened(f"/proc/{pid}/fd/{fd}", os.O_PATH) as handle:
        if _is_its_own(pid, os.fstat(handle)):
            return _tail(pid, handle, mark, held=True)
    return None


def _is_its_own(pid: int, file: os.stat_result) -> bool:
    """False for a file of one of its users: it writes to those too, but they are not its log."""
    accounts = procfs.fields(f"{pid}/status").get("Uid", "").split()
    return file.st_uid < FIRST_PERSON or str(file.st_uid) in accounts[:1]


def _tail(pid: int, handle: int, mark: Bookmark, *, held: bool) -> Tail:
    status = os.fstat(handle)
    if stat.S_ISREG(status.st_mode) and not status.st_size:  # as after rotation
        return Tail(Bookmark(status.st_ino), Bookmark(status.st_ino), b"")
    with _opened(pid, handle, held=held) as file:
        return _last_lines(file, mark)


def _last_lines(file: BinaryIO, mark: Bookmark) -> Tail:
    """The whole lines after `mark`, or the last of them."""
    status = os.fstat(file.fileno())
    if mark.inode != status.st_ino or mark.offset > status.st_size:  # rotated or cut
        mark = Bookmark(status.st_ino)
    if status.st_size - mark.offset > TAIL:
        file.seek(status.st_size - TAIL)
        file.readline(TAIL)
        mark = _advanced(file, mark, file.tell())
    file.seek(mark.offset)
    data = file.read(TAIL)
    data = data[: data.rfind(b"\n") + 1]
    lines = None if mark.lines is None else mark.lines + data.count(b"\n")
    return Tail(mark, Bookmark(mark.inode, mark.offset + len(data), lines), data)


def _advanced(file: BinaryIO, mark: Bookmark, offset: int) -> Bookmark:
    """The bookmark at `offset`, with no line number if counting would take long."""
    lines, deadline = mark.lines, time.monotonic() + COUNT_TIMEOUT
    file.seek(mark.offset)
    while lines is not None and file.tell() < offset:
        block = file.read(min(_BLOCK, offset - file.tell()))
        in_time = block and offset - mark.offset <= LONGEST_COUNT and time.monotonic() < deadline
        lines = lines + block.count(b"\n") if in_time else None
    return Bookmark(mark.inode, offset, lines)
