"""Looks a name up in every turn. The twin does so once."""

import socket

from stage import SICK, turns

socket.getaddrinfo("head", 80, socket.AF_INET)
for _ in turns(0.005):
    if SICK:
        socket.getaddrinfo("head", 80, socket.AF_INET)
