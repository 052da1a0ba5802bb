"""Plain reads of /proc, where anything may vanish or be refused at any moment."""

import os
import re
from contextlib import suppress

_FIELD = re.compile(r"^(\w+):[ \t]*(.*)", re.MULTILINE)


def read(path: str) -> str:
    """A file under /proc, or "" if it cannot be read."""
    try:
        with open(f"/proc/{path}", "rb", buffering=0) as file:
            return file.readall().decode("utf-8", "replace")
    except OSError:
        return ""


def link(path: str) -> str | None:
    """Where a link points. The kernel answers from memory, even for a dead mount."""
    try:
        return os.readlink(f"/proc/{path}".encode()).decode("utf-8", "replace")
    except OSError:
        return None


def numbers(path: str = "") -> list[int]:
    """The numbered entries of a folder: processes, threads or descriptors."""
    with suppress(OSError):
        return sorted(int(name) for name in os.listdir(f"/proc/{path}") if name.isdigit())
    return []


def fields(path: str) -> dict[str, str]:
    """A file of `name: value` lines."""
    return dict(_FIELD.findall(read(path)))


def memory(pid: int, address: int, size: int) -> bytes:
    """Bytes of a process's memory, read without stopping it."""
    with suppress(OSError, OverflowError), open(f"/proc/{pid}/mem", "rb", buffering=0) as file:
        return os.pread(file.fileno(), size, address)
    return b""


def access_mode(pid: int, fd: int) -> str | None:
    """How a descriptor was opened, which its link's own permissions mirror."""
    try:
        permissions = os.lstat(f"/proc/{pid}/fd/{fd}").st_mode
    except OSError:
        return None
    return "r" * bool(permissions & 0o400) + "w" * bool(permissions & 0o200) or None
