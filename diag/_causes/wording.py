"""Phrases that summaries share."""

from collections.abc import Iterable

from diag._model.diagnosis import Subject


def who(subject: Subject) -> str:
    """The process, as the first words of a sentence."""
    return subject.process or (f"Process {subject.pid}" if subject.pid else "The process")


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 120:
        return f"{seconds:.1f} s".replace(".0 ", " ")
    if seconds < 7200:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.0f} h" if seconds < 172_800 else f"{seconds / 86400:.0f} days"


def pace(rate: float | None) -> str:
    """A clause to end a sentence with; empty where the rate is unknown or low."""
    if rate is None or rate < 2:
        return ""
    return f", about {float(f'{rate:.2g}'):,.0f} times a second"


def series(items: Iterable[object], most: int = 4) -> str:
    """As in "a, b and c", cut short after `most`."""
    names = list(dict.fromkeys(map(str, items)))
    if len(names) > most:
        names[most:] = [f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
