"""Checks its spool, where it also keeps its log. Sick: the file server has gone silent."""

import os

import fuse
from stage import SICK, turns

go_silent = fuse.mount("spool")
log = os.open("spool/daemon.log", os.O_WRONLY)
if SICK:
    go_silent()
for _ in turns():
    os.statvfs(os.path.abspath("spool"))
