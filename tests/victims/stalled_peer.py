"""Sends requests to a peer that never answers. The twin's peer does."""

import contextlib
import socket

from stage import SICK, peer, turns


def serve():
    client, _ = server.accept()
    with client:
        while client.recv(100):
            if not SICK:
                client.send(b"fine")


server = socket.create_server(("127.0.0.11", 7100))
peer(serve)
server.close()
for _ in turns(0.1):
    with socket.socket() as connection, contextlib.suppress(TimeoutError):
        connection.settimeout(1)
        connection.connect(("127.0.0.11", 7100))
        connection.send(b"status?")
        connection.recv(100)
