"""Has two faults that have nothing to do with each other."""

import contextlib
import os
import socket

from stage import log_line, turns

log = os.open("daemon.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
os.unlink("daemon.log")
for _ in turns(0.1):
    os.write(log, log_line("reporting"))
    with socket.socket() as client, contextlib.suppress(OSError):
        client.connect(("127.0.0.10", 6819))
