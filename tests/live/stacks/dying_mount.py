"""A FUSE file system of one file, in a mount namespace of its own, that can stop answering."""

import errno
import os
import select
import struct
import subprocess
import threading
from contextlib import closing

from tests.support import require

LOOKUP, FORGET, GETATTR, OPEN, READ, INIT, BATCH_FORGET = 1, 2, 3, 14, 15, 26, 42
HEADER = 40  # bytes before a request's own fields
ROOT, FILE = 1, 2


def dying_mount(folder, file):
    require(os.access("/dev/fuse", os.R_OK | os.W_OK), "FUSE")
    return closing(_Mount(folder, file.read_bytes()))


class _Mount:
    def __init__(self, folder, content):
        self._content = content
        self._device = open("/dev/fuse", "r+b", buffering=0)  # noqa: SIM115
        options = "fd=0,rootmode=40000,user_id=0,group_id=0"
        script = f'mount -i -t fuse -o {options} dying "$1" && echo && exec sleep 600 <&-'
        self._holder = subprocess.Popen(
            ["unshare", "--mount", "sh", "-c", script, "sh", folder],
            stdin=self._device,
            stdout=subprocess.PIPE,
        )
        assert self._holder.stdout.readline()
        self.enter = ["nsenter", "--mount", "--target", str(self._holder.pid)]
        self._answering = True
        self._server = threading.Thread(target=self._serve)
        self._server.start()

    def stop_answering(self):
        self._answering = False
        self._server.join()

    def abort(self):
        self.stop_answering()
        self._device.close()

    def close(self):
        self.abort()
        self._holder.kill()
        self._holder.communicate()

    def _serve(self):
        while self._answering:
            if select.select([self._device], [], [], 0.05)[0]:
                request = self._device.read(1 << 20)
                _, operation, unique, node = struct.unpack_from("IIQQ", request)
                if operation not in (FORGET, BATCH_FORGET):
                    body = self._reply(operation, node, request)
                    error, body = (-errno.ENOSYS, b"") if body is None else (0, body)
                    self._device.write(struct.pack("IiQ", 16 + len(body), error, unique) + body)

    def _reply(self, operation, node, request):
        if operation == READ:
            _, offset, size = struct.unpack_from("QQI", request, HEADER)
            return self._content[offset : offset + size]
        return {
            INIT: struct.pack("4I4xI", 7, 22, 0, 0, 4096),
            LOOKUP: struct.pack("Q32x", FILE) + self._attributes(FILE),
            GETATTR: bytes(16) + self._attributes(node),
            OPEN: bytes(16),
        }.get(operation)

    def _attributes(self, node):
        mode = 0o40755 if node == ROOT else 0o100755
        return struct.pack("QQ44xII20x", node, len(self._content), mode, 1)
