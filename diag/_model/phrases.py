"""Phrases that summaries share."""

from collections.abc import Iterable

from diag._model.calls import Call
from diag._model.diagnosis import Subject
from diag._model.files import OpenFile
from diag._model.frames import is_of_the_c_library, place_of
from diag._model.source import DAY

MINUTE, HOUR = 60, 3600
LONGEST_REASON = 200  # characters


def who(subject: Subject) -> str:
    """The process, as the first words of a sentence."""
    return subject.process or (f"Process {subject.pid}" if subject.pid else "The process")


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")


def plural(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 2 * MINUTE:
        return f"{seconds:.1f} s".replace(".0 ", " ")
    if seconds < 2 * HOUR:
        return f"{seconds / MINUTE:.0f} min"
    return f"{seconds / HOUR:.0f} h" if seconds < 2 * DAY else f"{seconds / DAY:.0f} days"


def pace(rate: float | None, opening: str = ",") -> str:
    """A clause to end a sentence with; empty where the rate is unknown or low."""
    if rate is None or rate < 2:
        return ""
    return f"{opening} about {float(f'{rate:.2g}'):,.0f} times a second"


def series(items: Iterable[object], most: int = 4, last: str = "and") -> str:
    """As in "a, b and c", cut short after `most`."""
    names = list(dict.fromkeys(map(str, items)))
    if len(names) > most:
        names[most:] = [f"{len(names) - most:,} more"]
    return f" {last} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def fd_in_words(fd: int, file: OpenFile) -> str:
    return f"fd {fd}" if file.kind == "unknown" else f"fd {fd} ({file})"


def as_reason(message: str) -> str:
    """A logged message as the end of a sentence: short, and without its level."""
    level, _, rest = message.partition(": ")
    text = rest if level.lower() in ("error", "fatal") else message
    return text.strip()[:LONGEST_REASON].rstrip(".") + "."


def code_behind(call: Call) -> str | None:
    """The function and library that made a call, looking past libc's wrapper."""
    return next((place_of(each) for each in call.stack if not is_of_the_c_library(each)), None)


def made_by(call: Call, what: str) -> list[str]:
    """A sentence that names the code behind a call, if there is a stack."""
    code = code_behind(call)
    return [f"{what} comes from {code}."] if code else []
