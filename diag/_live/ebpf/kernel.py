"""The few commands of bpf(2) that loading and using a probe take."""

import ctypes
import errno
import mmap
import os
import struct
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeAlias

from diag._live.proc import procfs
from diag._live.syscalls.architecture import native

_CREATE, _LOOKUP, _UPDATE, _DELETE, _NEXT_KEY, _LOAD, _INFO, _ATTACH_RAW = 0, 1, 2, 3, 4, 5, 15, 17
_ARRAY, _PER_CPU_ARRAY, _RING = 2, 6, 27
_RAW_TRACEPOINT = 17
_UNLESS_PRESENT = 1
_LICENCE = b"Dual MIT/GPL\0"
_LOG_BYTES = 8 << 20
_libc = ctypes.CDLL(None, use_errno=True)
_Buffer: TypeAlias = ctypes.Array[ctypes.c_char]


def syscall(name: str, *args: int | _Buffer) -> int:
    architecture = native()
    assert architecture
    words = (ctypes.c_long(each) if isinstance(each, int) else each for each in args)
    result: int = _libc.syscall(ctypes.c_long(architecture.numbers[name]), *words)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _bpf(command: int, layout: str, *fields: int | bytes | _Buffer) -> int:
    words = (each if isinstance(each, int | bytes) else ctypes.addressof(each) for each in fields)
    attributes = _buffer(struct.pack(layout, *words))
    return syscall("bpf", command, attributes, len(attributes))


def _buffer(content: bytes) -> _Buffer:
    return ctypes.create_string_buffer(content, len(content))


def make_map(name: str, kind: int, key_size: int, value_size: int, capacity: int) -> int:
    return _bpf(_CREATE, "=4I12x15sx", kind, key_size, value_size, capacity, name.encode())


def make_any_map() -> None:
    """Raises OSError if this process may not use eBPF."""
    os.close(make_map("", _ARRAY, 4, 8, 1))


def has_ring_buffer() -> bool:
    """Whether one can be made. Distributions backport it, so the version does not say."""
    with suppress(OSError):
        os.close(make_map("", _RING, 0, 0, mmap.PAGESIZE))
        return True
    return False


def load_program(name: str, code: bytes, log: _Buffer | None = None) -> int:
    """Its descriptor. It does not run until it is attached."""
    program = _RAW_TRACEPOINT, len(code) // 8, _buffer(code), _buffer(_LICENCE)
    logging = (0, 0, 0) if log is None else (1, len(log), log)
    while True:
        with suppress(BlockingIOError):  # the verifier's way to say that a signal came
            return _bpf(_LOAD, "=IIQQIIQ8x15sx", *program, *logging, name.encode())


def objection_to(code: bytes) -> str:
    """The verifier's reason for refusing a program; empty if it gives none."""
    log = ctypes.create_string_buffer(_LOG_BYTES)
    with suppress(OSError):
        os.close(load_program("", code, log))
    lines = log.value.decode(errors="replace").splitlines()
    return next((line for line in reversed(lines) if not line.startswith("processed ")), "")


def attach(program: int, tracepoint: str) -> int:
    """A descriptor that keeps the program running until it is closed, however that happens."""
    return _bpf(_ATTACH_RAW, "=QI4x", _buffer(tracepoint.encode() + b"\0"), program)


def kernel_time() -> int:
    """The probe's clock, in nanoseconds. A container's monotonic clock may be offset from it."""
    return time.monotonic_ns() - _clock_offset()


@cache
def _clock_offset() -> int:
    words = procfs.read("self/timens_offsets").split()
    return int(words[1]) * 10**9 + int(words[2]) if words else 0


@cache
def possible_cpus() -> int:
    try:
        return int(Path("/sys/devices/system/cpu/possible").read_text().rpartition("-")[2]) + 1
    except (OSError, ValueError):  # with no /sys, the size of the kernel's CPU mask bounds it
        return 8 * syscall("sched_getaffinity", 0, 1024, _buffer(bytes(1024)))


class Map:
    def __init__(self, fd: int) -> None:
        self.fd = fd
        info = _buffer(bytes(24))
        _bpf(_INFO, "=IIQ", fd, len(info), info)
        kind, _, self._key_size, self._value_size, self.capacity, _ = struct.unpack("=6I", info)
        self._copies = possible_cpus() if kind == _PER_CPU_ARRAY else 1

    def _key(self, key: bytes | int) -> _Buffer:
        if isinstance(key, int):
            key = key.to_bytes(self._key_size, "little")
        return _buffer(key.ljust(self._key_size, b"\0"))

    def _found(self, command: int, *fields: int | _Buffer) -> bool:
        try:
            _bpf(command, "=I4xQQQ", self.fd, *fields)
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.EEXIST, errno.E2BIG):
                raise
            return False
        return True

    def get(self, key: bytes | int) -> bytes | None:
        """For a per-CPU map, every CPU's value in a row."""
        value = ctypes.create_string_buffer(self._value_size * self._copies)
        return value.raw if self._found(_LOOKUP, self._key(key), value, 0) else None

    def put(self, key: bytes | int, value: bytes, *, replace: bool = True) -> None:
        padded = _buffer(value.ljust(self._value_size, b"\0"))
        self._found(_UPDATE, self._key(key), padded, 0 if replace else _UNLESS_PRESENT)

    def remove(self, key: bytes | int) -> None:
        self._found(_DELETE, self._key(key), 0, 0)

    def __iter__(self) -> Iterator[bytes]:
        """The keys. The kernel starts again if the last one is deleted, so some may repeat."""
        key = _buffer(bytes(self._key_size))
        for step in range(2 * self.capacity):
            if not self._found(_NEXT_KEY, key if step else 0, key, 0):
                return
            yield key.raw

    @property
    def is_empty(self) -> bool:
        return next(iter(self), None) is None
