"""Goes on writing to a connection that is closed. The twin gives each one up at once."""

import contextlib
import socket

from stage import SICK, turns


def abandoned():
    mine, theirs = socket.socketpair()
    theirs.close()
    return mine


connection = abandoned()
for _ in turns():
    with contextlib.suppress(BrokenPipeError):
        connection.send(b"status: fine")
    if not SICK:
        connection.close()
        connection = abandoned()
