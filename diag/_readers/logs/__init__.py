"""Daemon logs, job event logs, syslog and kernel messages."""

import re
from collections import deque
from collections.abc import Sequence
from functools import partial

from diag._model.logs import LogLine, LogRun, shapes_of
from diag._model.records import Record
from diag._model.source import Clock, Source
from diag._readers.lines import Block
from diag._readers.logs.formats import Framed, Framing, scheduler_formats
from diag._readers.logs.framing import formats, unframe
from diag._readers.logs.quoted import is_a_tail, unframe_quoted
from diag._readers.logs.unstamped import unframe_unstamped

NEAR = 2  # lines within which one with no stamp belongs to the record above
MOST_WRAPPED = 3
MOST_FURTHER = 6  # lines of one message after its first

_UNSTAMPED = re.compile(
    r"\s|[A-Za-z_]\w* = |[^\s(]+\([^\s)]*\) ?\[0x[0-9a-f]+\]$"
    r"|Stack dump for |-- .* --$|errno: \d|euid: \d"
)


class LogReader:
    def __init__(self, source: Source, host: str | None = None) -> None:
        self.source = source
        self.host = host  # of lines that name none
        self._event_readers = [
            each.new_event_reader() for each in scheduler_formats() if each.new_event_reader
        ]
        self._format = formats()["stderr"]  # of the last record
        self._steady: Framing | None = None  # a log stays in its format, so that is tried first
        self._last: Framed | None = None
        self._last_number = 0
        self._unquoted: deque[tuple[int, str]] = deque(maxlen=MOST_WRAPPED)  # the lines just above
        self._further = 0  # lines of the last message after its first
        self._shapes: set[bytes] = set()  # of the last run

    def read(self, number: int, text: str) -> Sequence[Record] | None:
        """The records of one line, or None if it is not a log's."""
        if self._steady and (framed := self._steady(text)):
            return [self._line(number, text, framed)]
        for read_events in self._event_readers:
            if (events := read_events(number, text)) is not None:
                return [self._line(number, text, event) for event in events]
        above = self._last if number - self._last_number <= NEAR else None
        if framed := unframe(text.lstrip()) or self._unstamped(text, above):
            return [self._line(number, text, framed)]
        if above and self._continues(number, above):
            further = above._replace(message=text.strip(), continues=True)
            return [self._line(number, text, further)]
        if above and _UNSTAMPED.match(text):
            self._last_number = number
            return ()
        return None

    def read_run(self, block: Block) -> LogRun | None:
        """The block, if every line of it is a message in the format of the last."""
        unframe, texts = self._steady, block.lines
        if not (unframe and self._format.is_regular and texts):
            return None
        shapes = shapes_of(texts)
        known, self._shapes = self._shapes, set()
        for shape in (present := set(shapes)) - known:
            # A line tagged strace[PID] is a call, for the reader of traces.
            if b"trace[" in shape or not unframe(shape.decode().rstrip()):
                return None
        if len(shapes) != len(texts) or not self.read(block.numbers[-1], texts[-1].rstrip()):
            return None
        self._shapes = present
        parse = partial(_parsed, self._format.name)
        return LogRun(self.source, block.numbers, texts, shapes, self.host, parse)

    def read_quoted(self, number: int, text: str) -> Sequence[Record] | None:
        """The message within a line that is no log's, if it holds one."""
        if self._unquoted and self._unquoted[-1][0] != number - 1:
            self._unquoted.clear()
        if is_a_tail(text):
            text = " ".join([*(above for _, above in self._unquoted), text])
        framed = unframe_quoted(text)
        if framed is None:
            self._unquoted.append((number, text))
            return None
        line = self._line(number, text, framed)
        self._last = None  # the lines below are no part of it
        return [line]

    def _continues(self, number: int, above: Framed) -> bool:
        """Whether a line with no stamp is part of a fatal message, which may run over several."""
        is_next = number <= self._last_number + 1 and self._further < MOST_FURTHER
        return is_next and (above.continues or above.message.startswith("fatal: "))

    def _unstamped(self, text: str, above: Framed | None) -> Framed | None:
        if self._format.unframe_within and (framed := self._format.unframe_within(text)):
            return framed
        framed = unframe_unstamped(text)
        if framed and above and self._format.has_last_words:
            return above._replace(message=framed.message, is_error=framed.is_error, continues=False)
        return framed

    def _line(self, number: int, text: str, framed: Framed) -> LogLine:
        kind, time = framed.format, framed.time
        if self._last is None or self._last.format != kind:
            self._format = formats()[kind]
            self._steady = None if self._format.is_loose else self._format.unframe
            self.source.taken_as(self._format.label)
        if time is not None and self.source.clock is Clock.NONE:
            self.source.clock = Clock.EPOCH
        self._last, self._last_number = framed, number
        self._further = self._further + 1 if framed.continues else 0
        if self.host and not framed.host:
            framed = framed._replace(host=self.host)
        return LogLine(self.source, number, time, text, kind, *framed[2:])


def _parsed(format: str, source: Source, host: str | None, number: int, text: str) -> LogLine:
    """A line of a run."""
    unframe, text = formats()[format].unframe, text.rstrip()
    _, time, message, daemon, pid, *_ = (unframe and unframe(text)) or Framed(format, None, text)
    return LogLine(source, number, time, text, format, message, daemon, pid, host)
