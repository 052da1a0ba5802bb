"""Stands in for slurmctld. Its client asks for the job list; the twin's submits jobs as fast."""

import socket
import struct
import time

from stage import SICK, peer, turns

JOB_INFO, SUBMIT_BATCH_JOB = 2003, 4003
REQUEST = struct.pack("!IHHH", 30, 42 << 8, 0, JOB_INFO if SICK else SUBMIT_BATCH_JOB) + bytes(24)
listener = socket.create_server(("127.0.0.10", 6817))


def ask():
    with socket.create_connection(("127.0.0.10", 6817)) as connection:
        connection.sendall(REQUEST)
        connection.recv(100)
    time.sleep(0.005)


peer(ask)
for _ in turns(0):
    connection, _ = listener.accept()
    with connection:
        connection.recv(100)
        connection.sendall(b"done")
