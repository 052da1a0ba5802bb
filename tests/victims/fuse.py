"""A FUSE file system with one writable file, `data`, whose server can be slow or silent."""

import ctypes
import errno
import os
import struct
import time

from stage import peer

LOOKUP, FORGET, GETATTR, OPEN, WRITE, STATFS, FSYNC, INIT, INTERRUPT = (
    1,
    2,
    3,
    14,
    16,
    17,
    20,
    26,
    36,
)
HEADER = 40  # bytes before a request's own fields


def mount(folder, *, sync_seconds=0.0):
    """Returns a function after which the server takes requests and never answers them."""
    os.mkdir(folder)
    device = os.open("/dev/fuse", os.O_RDWR)
    options = f"fd={device},rootmode=40000,user_id=0,group_id=0".encode()
    assert ctypes.CDLL(None).mount(b"files", folder.encode(), b"fuse", 0, options) == 0
    switch = os.path.abspath("silent")

    def serve():
        request = os.read(device, 1 << 20)
        _, operation, unique, node = struct.unpack_from("IIQQ", request)
        if operation in (FORGET, INTERRUPT) or os.path.exists(switch):
            return
        time.sleep(sync_seconds * (operation == FSYNC))
        body = _reply(operation, node, request)
        error, body = (-errno.ENOSYS, b"") if body is None else (0, body)
        os.write(device, struct.pack("IiQ", 16 + len(body), error, unique) + body)

    peer(serve)
    os.close(device)
    return lambda: open(switch, "w").close()


def _reply(operation, node, request):
    if operation == WRITE:
        return request[HEADER + 16 : HEADER + 20] + bytes(4)
    return {
        INIT: struct.pack("4I4xI", 7, 22, 0, 0, 4096),
        LOOKUP: struct.pack("Q32x", 2) + _attributes(2),
        GETATTR: bytes(16) + _attributes(node),
        OPEN: bytes(16),
        STATFS: struct.pack("5Q40x", *[1000] * 5),
        FSYNC: b"",
    }.get(operation)


def _attributes(node):
    return struct.pack("QQ44xII20x", node, 0, 0o40755 if node == 1 else 0o100644, 1)
