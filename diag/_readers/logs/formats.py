"""How a format of log is declared. A scheduler's module names its own LOG_FORMAT."""

from collections.abc import Callable
from typing import NamedTuple

from diag._model.discovery import from_schedulers

# A stamp that touches one of these is quoted, or is part of something else.
UNQUOTED = r"(?<![\w\"'=/{<>-])"


class Framed(NamedTuple):
    format: str
    time: float | None
    message: str
    daemon: str | None = None
    pid: int | None = None
    host: str | None = None
    is_error: bool = False
    continues: bool = False


Framing = Callable[[str], Framed | None]  # None if the line is of another format
EventReader = Callable[[int, str], list[Framed] | None]  # it is given every line, with its number


class LogFormat(NamedTuple):
    name: str  # for LogLine.format
    label: str  # for Source.kinds
    unframe: Framing | None = None
    start: str = ""  # a pattern for where a record begins, even in text that lost its newlines
    is_loose: bool = False  # it fits other formats' lines too, so it is never tried first
    unframe_within: Framing | None = None  # for lines that count only inside such a log
    unframe_beginning: Framing | None = None  # for a line of which a tracer kept only the start
    new_event_reader: Callable[[], EventReader] | None = None  # if a record has several lines
    on_stderr: bool = False  # daemons frame standard error so too, and the journal keeps that
    has_last_words: bool = False  # a dying daemon writes to the log with no stamp
    is_regular: bool = False  # a message is the end of its line, framed whatever its digits are
    suffixed_programs: tuple[str, ...] = ()  # these sign their messages PROGRAM-HOST


def scheduler_formats() -> tuple[LogFormat, ...]:
    return from_schedulers("readers", "LOG_FORMAT")
