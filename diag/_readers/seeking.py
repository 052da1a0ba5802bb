"""Finds where in a long log to begin for --since, by looking at a few of its lines."""

import os
from itertools import pairwise, takewhile
from typing import NamedTuple

from diag._readers.limits import MIB, MOST_COUNTED, SMALLEST_SOUGHT
from diag._readers.logs.framing import unframe

SAMPLES = 64
SAMPLE_BYTES = 16 << 10
DISORDER = 2 * 3600  # seconds by which a log's times may go back, as when summer time ends


class Start(NamedTuple):
    offset: int  # of a line
    lines_before: int | None  # None if there are too many bytes to count them
    began: float  # the time at the top of the file


class _Sample(NamedTuple):
    time: float
    offset: int


def start_for(fd: int, since: float) -> Start | None:
    """None if it must all be read: it is short, not a log throughout, or not in order of time."""
    low, high = 0, os.fstat(fd).st_size
    top = _sample_at(fd, 0) if high >= SMALLEST_SOUGHT else None
    if top is None:
        return None
    while high - low >= MIB:
        if not (samples := _ordered_samples(fd, low, high)):
            return None
        early = list(takewhile(lambda each: each.time < since - DISORDER, samples)) or samples[:1]
        if len(early) == 1 and not low:  # there is too little to pass over
            return None
        late = samples[len(early) :]
        low, high = early[-1].offset, late[0].offset if late else high
    return Start(low, _lines_before(fd, low), top.time)


def _ordered_samples(fd: int, low: int, high: int) -> list[_Sample]:
    """Evenly spaced lines between two offsets; none if one has no time, or the times go back."""
    places = range(low, high - SAMPLE_BYTES, (high - low - SAMPLE_BYTES - 1) // SAMPLES)
    samples = list(filter(None, (_sample_at(fd, place) for place in places)))
    is_ordered = all(one.time <= other.time + DISORDER for one, other in pairwise(samples))
    return samples if is_ordered and len(samples) == len(places) else []


def _sample_at(fd: int, offset: int) -> _Sample | None:
    """The first whole line from there that has a time."""
    *lines, _ = os.pread(fd, SAMPLE_BYTES, offset).split(b"\n")
    for number, line in enumerate(lines):
        framed = unframe(line.decode(errors="replace").rstrip()) if number or not offset else None
        if framed and framed.time:
            return _Sample(framed.time, offset)
        offset += len(line) + 1
    return None


def _lines_before(fd: int, offset: int) -> int | None:
    if offset > MOST_COUNTED:
        return None
    return sum(os.pread(fd, min(MIB, offset - at), at).count(b"\n") for at in range(0, offset, MIB))
