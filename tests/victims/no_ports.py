"""Binds to any port when all are taken. For the twin, one is left."""

import contextlib
import socket
from pathlib import Path

from stage import SICK, turns

Path("/proc/sys/net/ipv4/ip_local_port_range").write_text("40000 40003")  # in its own namespace
held = [socket.socket() for _ in range(4 if SICK else 3)]
for each in held:
    each.bind(("127.0.0.1", 0))
for _ in turns(0.05):
    with socket.socket() as client, contextlib.suppress(OSError):
        client.bind(("127.0.0.1", 0))
