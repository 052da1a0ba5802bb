"""Real munged daemons and the real libmunge, for the victims that authenticate."""

import ctypes
import os
import time
from pathlib import Path

from stage import peer

SOCKET_OPTION, TTL_OPTION = 8, 4

libmunge = ctypes.CDLL("libmunge.so.2")
libmunge.munge_ctx_create.restype = ctypes.c_void_p


def start_munged(name, key):
    """Returns the path of its socket."""
    folder = Path("/run", name)
    folder.mkdir()
    (folder / "key").touch(0o600)
    (folder / "key").write_bytes(key * 32)
    socket = folder / "munge.socket.2"
    files = [f"--{each}-file={folder / each}" for each in ("key", "pid", "seed")]

    def run():
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        os.execv("/usr/sbin/munged", ["munged", "--foreground", f"--socket={socket}", *files])

    peer(run)
    while encode(socket) is None:
        time.sleep(0.05)
    return socket


def _context(socket):
    context = ctypes.c_void_p(libmunge.munge_ctx_create())
    libmunge.munge_ctx_set(context, SOCKET_OPTION, bytes(socket))
    return context


def encode(socket, seconds=300):
    context, credential = _context(socket), ctypes.c_char_p()
    libmunge.munge_ctx_set(context, TTL_OPTION, seconds)
    libmunge.munge_encode(ctypes.byref(credential), context, None, 0)
    return credential.value


def decode(socket, credential):
    return libmunge.munge_decode(credential, _context(socket), None, None, None, None)
