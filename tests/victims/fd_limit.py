"""Has more clients than descriptors. The twin's limit is high enough."""

import contextlib
import resource
import socket
import time

from stage import SICK, peer, turns


def crowd():
    clients = [socket.create_connection(("127.0.0.1", 7000)) for _ in range(20)]
    time.sleep(len(clients) * 1000)


server = socket.create_server(("127.0.0.1", 7000), backlog=100)
server.setblocking(False)
peer(crowd)
resource.setrlimit(resource.RLIMIT_NOFILE, (12, 12) if SICK else (100, 100))
accepted = []
for _ in turns():
    with contextlib.suppress(OSError):
        accepted.append(server.accept())
