"""Shared by the victims that resolve through DNS."""

import socket
import sys

import name_server
from stage import peer, turns


def resolve_for_ever(name, *, answered=True):
    server = name_server.listening()
    peer(lambda: name_server.answer(server) if answered else server.recv(512))
    server.close()
    for _ in turns(0.15):
        try:
            socket.getaddrinfo(name, 80, socket.AF_INET)
        except OSError:
            print("lookup failed", file=sys.stderr)
