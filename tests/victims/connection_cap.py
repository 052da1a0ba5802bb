"""Stops watching its listener at eight connections. The twin has room for all twelve."""

import select
import socket
import time

from stage import SICK, peer, turns

CAP = 8 if SICK else 100
listener = socket.create_server(("127.0.0.10", 7000))


def hold():
    listener.close()
    held = [socket.create_connection(("127.0.0.10", 7000)) for _ in range(12)]
    time.sleep(3600)
    return held


peer(hold)
clients = [listener.accept()[0] for _ in range(min(CAP, 12))]
for _ in turns(0):
    select.select(clients + [listener] * (len(clients) < CAP), [], [], 0.03)
