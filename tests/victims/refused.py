"""Connects without blocking to a closed port. The twin falls back to an address that works."""

import select
import socket

from stage import SICK, peer, turns

server = socket.create_server(("127.0.0.11", 6819))
peer(lambda: server.accept()[0].close())
server.close()
for _ in turns(0.1):
    for host in ("127.0.0.10",) if SICK else ("127.0.0.10", "127.0.0.11"):
        with socket.socket() as client:
            client.setblocking(False)
            client.connect_ex((host, 6819))
            select.select([], [client], [], 5)
            client.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
