"""Streams of bytes that are counted, decompressed and safe to read to their end."""

import errno
import io
import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import IO, Any, cast

from diag._readers.limits import FREE_EXPANSION, MIB, MOST_EXPANSION

HEAD = 1024  # bytes by which content is recognised
_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_COMPRESSIONS = {
    rb"\x1f\x8b": "gzip",
    rb"BZh\d": "bz2",
    rb"\xfd7zXZ\0": "lzma",
    rb"\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18": _ZSTD,
}
_HOLE = bytes(512)

Progress = Callable[[int, int], None]  # bytes read, and bytes in all (0 if unknown)


@dataclass(slots=True)
class Meter:
    """Counts what is read of the inputs themselves, and what that expands to."""

    total: int = 0
    progress: Progress | None = None
    stored: int = 0
    expanded: int = 0
    skipped: int = 0

    def count(self, size: int, *, expanded: bool) -> bool:
        """False once the input has expanded too far."""
        if expanded:
            self.expanded += size
            return self.expanded <= FREE_EXPANSION + MOST_EXPANSION * self.stored
        self.stored += size
        if self.progress:
            self.progress(self.stored + self.skipped, self.total)
        return True


class CountingStream(io.RawIOBase):
    """Counts what is read. An error or a known `cut` ends it, with the reason in `trouble`."""

    def __init__(
        self, stream: IO[bytes], meter: Meter, *, expanded: bool, cut: str | None = None
    ) -> None:
        self._stream, self.skips_holes = stream, False
        self._read = getattr(stream, "read1", stream.read)
        self._meter, self._expanded, self._cut = meter, expanded, cut
        self.trouble: str | None = None
        self.head = b""
        while len(self.head) < HEAD and (more := self._next(HEAD - len(self.head))):
            self.head += more
        self._unread = self.head

    def buffered(self) -> io.BufferedReader:
        return io.BufferedReader(self)

    def go_to(self, offset: int) -> None:
        """Go on from a later place in a file."""
        self._meter.skipped += offset - self._stream.tell()
        self._stream.seek(offset)
        self._unread = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        chunk, self._unread = self._unread[: len(buffer)], self._unread[len(buffer) :]
        if not chunk and (chunk := self._next(len(buffer))).endswith(_HOLE) and self.skips_holes:
            self._skip_hole()
        buffer[: len(chunk)] = chunk
        return len(chunk)

    def _skip_hole(self) -> None:
        """A sparse file, such as lastlog, may hold terabytes of NULs."""
        fd, here = self._stream.fileno(), self._stream.tell()
        buffered_to = os.lseek(fd, 0, os.SEEK_CUR)
        try:
            data = os.lseek(fd, here, os.SEEK_DATA)
        except OSError as error:
            data = os.fstat(fd).st_size if error.errno == errno.ENXIO else here
        os.lseek(fd, buffered_to, os.SEEK_SET)
        self.go_to(here + max(0, data - here) // 4 * 4)  # whole characters, in any encoding

    def _next(self, size: int) -> bytes:
        if self.trouble:
            return b""
        try:
            chunk: bytes = self._read(min(size, MIB))
        except Exception as error:  # each decompressor has exceptions of its own
            reason = getattr(error, "strerror", None)
            self.trouble = reason.lower() if reason else "it is damaged or cut short"
            return b""
        if not self._meter.count(len(chunk), expanded=self._expanded):
            self.trouble = f"it expands over {MOST_EXPANSION} times; unpack it to have it all read"
        elif not chunk:
            self.trouble = self._cut
        return chunk


def decompressed(stream: CountingStream) -> IO[bytes] | None:
    """What a compressed stream holds; None for any other."""
    for mark, module in _COMPRESSIONS.items():
        if re.match(mark, stream.head):
            return cast(IO[bytes], import_module(module).open(stream.buffered()))
    return None
