"""Forwards to a peer that forwards back. The twin's peer keeps what it gets."""

import socket
import time

from stage import SICK, peer, turns


def bound(host, port):
    endpoint = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    endpoint.bind((host, port))
    return endpoint


def forward_back():
    message = theirs.recv(2000)
    time.sleep(0.001)
    their_out.sendto(message, MINE)


def produce():
    time.sleep(0.02)
    mine_out.sendto(MESSAGE, MINE)


MINE, THEIRS, MESSAGE = ("127.0.0.10", 9700), ("127.0.0.11", 9701), b"MyType = Machine"
mine, mine_out = bound(*MINE), bound(MINE[0], 0)
theirs, their_out = bound(*THEIRS), bound(THEIRS[0], 0)
if SICK:
    peer(forward_back)
    their_out.sendto(MESSAGE, MINE)
else:
    peer(produce)
    mine_out = bound(MINE[0], 0)
theirs.close()
their_out.close()
for _ in turns(0):
    message, _ = mine.recvfrom(2000)
    mine_out.sendto(message, THEIRS)
