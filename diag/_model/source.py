"""Where a record came from, and how its time compares with another's."""

import time
from dataclasses import dataclass, field
from enum import Enum
from typing import Protocol

DAY = 86400
YEARS = 1e8  # seconds; only an epoch time is larger


class Clock(str, Enum):
    NONE = "none"
    RELATIVE = "relative"  # seconds since some moment of the same source
    TIME_OF_DAY = "time-of-day"  # seconds since local midnight; goes on rising past the next one
    EPOCH = "epoch"  # dates with no zone are taken as this machine's local time


@dataclass(slots=True, eq=False)
class Source:
    """One input. It is a record itself, sent before those it holds and completed as it is read."""

    name: str  # as reached from the arguments
    kinds: list[str] = field(default_factory=list)  # what it was taken to be
    clock: Clock = Clock.NONE
    host: str | None = None
    trace: str = ""  # shared by the files of one recording (strace -ff); the name by default
    live: bool = False  # its line numbers only give the order
    lines: int = 0  # not counting blank ones
    unread: int = 0  # lines that were not understood
    skipped: str | None = None  # why it is not evidence
    cut: str | None = None  # why it was not read to its end
    utc_offset: int = field(default_factory=lambda: time.localtime().tm_gmtoff)  # where it was read

    def __post_init__(self) -> None:
        self.trace = self.trace or self.name

    def taken_as(self, kind: str) -> None:
        if kind not in self.kinds:
            self.kinds.append(kind)


class Quotable(Protocol):
    """A record that can be cited as evidence."""

    @property
    def source(self) -> Source: ...
    @property
    def line(self) -> int: ...
    @property
    def time(self) -> float | None: ...
    @property
    def text(self) -> str: ...


def seconds_between(earlier: Quotable, later: Quotable) -> float | None:
    """How long after `earlier` came `later`, or None if their clocks cannot be compared."""
    if earlier.time is None or later.time is None:
        return None
    clocks = {_clock(earlier), _clock(later)}
    if clocks == {Clock.EPOCH} or (earlier.source.trace == later.source.trace and len(clocks) == 1):
        return later.time - earlier.time
    if not clocks <= {Clock.EPOCH, Clock.TIME_OF_DAY}:
        return None
    apart = _local(later, later.time) - _local(earlier, earlier.time)
    return (apart + DAY / 2) % DAY - DAY / 2


def is_later(record: Quotable, other: Quotable) -> bool:
    """Whether `record` is known to have come after `other`."""
    if record.source is other.source:
        return record.line > other.line
    return (seconds_between(other, record) or 0) > 0


def _clock(record: Quotable) -> Clock:
    """The clock of this record's own time: a mail may mix dates and times of day."""
    if (record.time or 0) > YEARS:
        return Clock.EPOCH
    return Clock.TIME_OF_DAY if record.source.clock is Clock.EPOCH else record.source.clock


def _local(record: Quotable, moment: float) -> float:
    return moment + (record.source.utc_offset if moment > YEARS else 0)
