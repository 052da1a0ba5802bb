"""Merges the files of one `strace -ff` into the order in which their calls took effect."""

import heapq
import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

from diag._model.calls import ACCEPTS, FORKS, Call
from diag._model.records import Record
from diag._model.source import DAY, Clock
from diag._readers.limits import MOST_OPEN
from diag._readers.strace import grammar
from diag._readers.strace.clock import Timekeeper

_MEMBER = re.compile(r"(.+)\.([1-9]\d{0,6})(?:\.(?:gz|bz2|xz|zst))?", re.ASCII)
_AT_ONCE = FORKS | {"close"}  # these take effect before they return


class Start(NamedTuple):
    """How a member begins. `time` is None without stamps fine enough to merge by."""

    clock: Clock
    time: float | None


def membership(name: str) -> tuple[str, int] | None:
    """The set and the task that a file's name suggests."""
    found = _MEMBER.fullmatch(name)
    return (f"{found[1]}.*", int(found[2])) if found else None


def start_of(head: str) -> Start | None:
    """None unless a file begins as strace does when the pid is in the file's name."""
    found = grammar.record_head(head.lstrip())
    if not found or grammar.has_pid(found):
        return None
    keeper = Timekeeper()
    time = keeper.read(found["stamp"]) if found["stamp"] else None
    is_fine = not keeper.whole_seconds and keeper.clock is not Clock.RELATIVE
    return Start(keeper.clock, time if is_fine else None)


def past_midnight(starts: list[Start]) -> list[float]:
    """The starts' times, with a day added to those that came after a midnight."""
    times = [start.time or 0.0 for start in starts]
    if starts[0].clock is Clock.TIME_OF_DAY and max(times) - min(times) > DAY / 2:
        return [time + DAY if time < DAY / 2 else time for time in times]
    return times


class Merger:
    """Opens each member only when its time has come."""

    def __init__(self) -> None:
        self._heap: list[tuple[float, int, Record, Iterator[tuple[float, Record]]]] = []
        self._members = 0

    @property
    def is_full(self) -> bool:
        return len(self._heap) >= MOST_OPEN

    def add(self, start: float, batches: Iterable[Iterable[Record]]) -> None:
        timed = _timed(start, chain.from_iterable(batches))
        self._members += 1
        if first := next(timed, None):
            heapq.heappush(self._heap, (first[0], self._members, first[1], timed))

    def until(self, time: float) -> Iterator[Record]:
        heap = self._heap
        while heap and heap[0][0] <= time:
            _, member, record, timed = heap[0]
            yield record
            if following := next(timed, None):
                heapq.heapreplace(heap, (following[0], member, following[1], timed))
            else:
                heapq.heappop(heap)


def _timed(time: float, records: Iterable[Record]) -> Iterator[tuple[float, Record]]:
    """Each record, with the time at which it took effect."""
    for record, following in pairwise(chain(records, [None])):
        assert record is not None
        time = getattr(record, "time", None) or time
        if isinstance(record, Call) and record.name not in _AT_ONCE:
            if record.duration is not None:
                time += record.duration
            elif record.name in ACCEPTS:  # it may have waited until just before the next call
                time = getattr(following, "time", None) or time
        yield time, record
