"""A message from a daemon's log, syslog or the kernel."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter

from diag._model.source import Source

JOB_EVENTS = "job-events"  # the format of a log that tells of jobs, and not of a daemon
DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)


@dataclass(slots=True, eq=False)
class LogLine:
    source: Source
    line: int
    time: float | None
    text: str  # the whole line
    format: str  # a scheduler's name in lower case, "syslog", "stderr", ...
    message: str  # without time stamp and other framing
    daemon: str | None = None
    pid: int | None = None
    host: str | None = None
    is_error: bool = False  # its framing says so, whatever its words are
    continues: bool = False  # it is a further line of the message above


class CutLogLine(LogLine):
    """One that was seen being written, by a tracer that shows only its beginning."""

    __slots__ = ()


@dataclass(slots=True, eq=False)
class LogRun:
    """Lines in a row of a long log, each a whole message, that are not yet taken apart.

    Most differ from an earlier one only in their digits, so whoever reads them can pass them over.
    """

    source: Source
    numbers: Sequence[int]
    texts: Sequence[str]
    shapes: Sequence[bytes]
    host: str | None
    parse: Callable[[Source, str | None, int, str], LogLine]

    def line(self, index: int) -> LogLine:
        return self.parse(self.source, self.host, self.numbers[index], self.texts[index])

    def __iter__(self) -> Iterator[LogLine]:
        return map(self.line, range(len(self.texts)))


# A line's parser, number and text: the cheapest way to keep one that will seldom be needed.
Unparsed = tuple[Callable[[int, str], LogLine], int, str]


def parsed(line: LogLine | Unparsed) -> LogLine:
    if isinstance(line, LogLine):
        return line
    parse, number, text = line
    return parse(number, text)


def shapes_of(texts: Sequence[str]) -> list[bytes]:
    """The lines with 0 for every digit."""
    return "\n".join(texts).encode(errors="replace").translate(DIGITS_AS_ZERO).split(b"\n")


def parts_at(places: Sequence[slice]) -> Callable[[str], tuple[str, ...]]:
    """A quick way to cut these places out of the lines of one shape."""
    if len(places) > 1:
        return itemgetter(*places)
    return (lambda text: (text[places[0]],)) if places else lambda _: ()
