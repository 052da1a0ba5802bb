"""Samples where one thread is running, through a perf event that sees no other."""

import ctypes
import mmap
import os
import platform
import struct
import time
from collections import Counter
from collections.abc import Iterator

from diag._live.stacks import Stacks
from diag._model.calls import Frame
from diag._model.snapshots import CpuSamples
from diag._model.source import Source

ENOUGH = 200  # samples
LONGEST = 1.0  # seconds
MOST_PLACES = 10
_PERIOD = 1_003_000  # nanoseconds; not round, so as not to beat with the target's own timers
_PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241, "ppc64le": 319}

# From linux/perf_event.h.
_SOFTWARE, _CPU_CLOCK, _SAMPLE_IP, _USER_ONLY, _CLOEXEC = 1, 0, 1, 0b110_0000, 8
_ATTRIBUTES = struct.pack(
    "=IIQQQQQ16x", _SOFTWARE, 64, _CPU_CLOCK, _PERIOD, _SAMPLE_IP, 0, _USER_ONLY
)
_HEAD, _SAMPLE, _SAMPLE_SIZE, _BUFFER = 1024, 9, 16, 65536


def cpu_samples(source: Source, pid: int, tid: int) -> Iterator[CpuSamples]:
    """The hottest functions; nothing where the kernel refuses perf events."""
    addresses = Counter(_addresses(tid))
    if not addresses:
        return
    with Stacks(pid) as stacks:
        frames = stacks.symbolise(pid, addresses)
    counts: Counter[tuple[str, str | None]] = Counter()
    hottest: dict[tuple[str, str | None], Frame] = {}
    found = dict(zip(addresses, frames, strict=True))
    for address, count in addresses.most_common():
        frame = found[address] or Frame("generated code", None, address)
        counts[frame[:2]] += count
        hottest.setdefault(frame[:2], frame)
    now = time.time()
    for place, count in counts.most_common(MOST_PLACES):
        frame = hottest[place]
        name = frame.function or f"{frame.offset:#x}"
        text = f"{count} of {addresses.total()} samples in {name} ({frame.library})"
        yield CpuSamples(
            source=source, line=0, time=now, text=text, tid=tid, frame=frame, count=count
        )


def _addresses(tid: int) -> list[int]:
    number = _PERF_EVENT_OPEN.get(platform.machine())
    arguments = map(ctypes.c_long, (tid, -1, -1, _CLOEXEC))
    event = ctypes.CDLL(None).syscall(number, _ATTRIBUTES, *arguments) if number else -1
    if event < 0:
        return []
    try:
        with mmap.mmap(event, mmap.PAGESIZE + _BUFFER) as shared:
            deadline, filled = time.monotonic() + LONGEST, 0
            while filled < ENOUGH * _SAMPLE_SIZE and time.monotonic() < deadline:
                time.sleep(0.05)
                (filled,) = struct.unpack_from("=Q", shared, _HEAD)
            # Nothing is ever marked as read, so the buffer fills and does not wrap.
            return list(_parsed(shared[mmap.PAGESIZE : mmap.PAGESIZE + filled]))
    except OSError:
        return []
    finally:
        os.close(event)


def _parsed(records: bytes) -> Iterator[int]:
    position = 0
    while position + _SAMPLE_SIZE <= len(records):
        kind, size, address = struct.unpack_from("=I2xHQ", records, position)
        if kind == _SAMPLE:
            yield address
        position += size or _SAMPLE_SIZE
