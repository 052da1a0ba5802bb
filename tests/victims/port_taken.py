"""Needs a port that another process holds. The twin takes the next one."""

import contextlib
import socket
import time

from stage import SICK, peer, turns

holder = socket.create_server(("127.0.0.1", 6818))
peer(lambda: time.sleep(100))
holder.close()
for _ in turns(0.1):
    with socket.socket() as server:
        for port in (6818,) if SICK else (6818, 6819):
            with contextlib.suppress(OSError):
                server.bind(("127.0.0.1", port))
