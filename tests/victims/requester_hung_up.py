"""Answers after its clients have given up. The twin is prompt, and its clients leave anyway."""

import contextlib
import socket
import time

from stage import SICK, peer, turns

listener = socket.create_server(("127.0.0.10", 7000))


def ask():
    with socket.create_connection(("127.0.0.10", 7000)) as connection:
        connection.sendall(b"status\n")
    time.sleep(0.7)


peer(ask)
for _ in turns(0):
    connection, _ = listener.accept()
    with connection, contextlib.suppress(ConnectionError):
        connection.recv(100)
        time.sleep(0.6 if SICK else 0)
        for _ in range(5):
            connection.sendall(b"job 1 is running\n")
            time.sleep(0.01)
