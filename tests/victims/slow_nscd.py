"""Looks users up through an nscd that takes its time. The twin's answers at once."""

import contextlib
import os
import pwd
import socket
import struct
import time

from stage import SICK, peer, turns

VERSION, BY_NAME = 2, 0


def serve():
    client, _ = nscd.accept()
    with client, contextlib.suppress(OSError):
        if struct.unpack_from("ii", client.recv(100)) == (VERSION, BY_NAME):
            time.sleep(0.3 * SICK)
            client.send(struct.pack("9i", VERSION, *[0] * 8))  # no such user


os.mkdir("/run/nscd")
nscd = socket.create_server("/run/nscd/socket", family=socket.AF_UNIX)
peer(serve)
nscd.close()
for _ in turns(0.2):
    with contextlib.suppress(KeyError):
        pwd.getpwnam("nobody-at-all")
