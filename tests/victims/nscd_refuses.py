"""Looks users up where nscd has left its socket behind. The twin's host has no nscd."""

import os
import pwd
import socket

from stage import SICK, turns

if SICK:
    os.mkdir("/run/nscd")
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind("/run/nscd/socket")
for _ in turns(0.1):
    for _ in range(30):  # glibc tries nscd again after a hundred lookups
        pwd.getpwuid(0)
