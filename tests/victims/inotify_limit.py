"""Watches a folder. Sick: its user namespace, which is its own, allows no watches."""

import ctypes
from pathlib import Path

from stage import SICK, turns

CLONE_NEWUSER, IN_MODIFY = 0x10000000, 2

libc = ctypes.CDLL(None)
assert libc.unshare(CLONE_NEWUSER) == 0
Path("/proc/self/uid_map").write_text("0 0 1")
Path("/proc/sys/user/max_inotify_watches").write_text("0" if SICK else "8")
watcher = libc.inotify_init1(0)
for _ in turns():
    libc.inotify_add_watch(watcher, b"/run", IN_MODIFY)
