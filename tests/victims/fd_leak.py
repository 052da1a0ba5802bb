"""Opens one file in every turn. The twin closes it, and holds a pool of connections."""

import os
import socket

from stage import SICK, turns

pool = [socket.socketpair() for _ in range(30)]
for _ in turns():
    fd = os.open("/etc/passwd", os.O_RDONLY)
    os.read(fd, 10)
    if not SICK:
        os.close(fd)
