"""Evidence as a few aligned lines: where, what, and what it shows."""

from collections.abc import Iterator, Sequence

from diag._model.diagnosis import Evidence
from diag._report import wording
from diag._report.layout import WIDTH, Pen, hanging, wrapped
from diag._report.shorten import shorten

WIDEST_PLACE = 26
MOST_LINES = 3
MOST_FRAMES = 4


def quoted(evidence: Sequence[Evidence], places: Sequence[str], pen: Pen) -> Iterator[str]:
    column = max((len(place) + 2 for place in places if 0 < len(place) <= WIDEST_PLACE), default=0)
    indent = 2 + (column or 2)
    room = WIDTH - indent
    beside = _remark_column(evidence, room)
    for each, place in zip(evidence, places, strict=True):
        label = f"  {pen(place.ljust(column), 'faint')}" if place else ""
        if len(place) > WIDEST_PLACE:
            yield from (f"  {pen(line, 'faint')}" for line in wrapped(place, WIDTH - 2))
            label = ""
        yield from hanging(label, indent, _lines(each, room, beside, pen))


def _remark_column(evidence: Sequence[Evidence], room: int) -> int | None:
    """Where remarks begin, if there is room for every one beside its line."""
    remarked = [each for each in evidence if each.remark]
    left = room - 3 - max((len(each.remark) for each in remarked), default=0)
    widest = max((len(shorten(each.text, left)) for each in remarked), default=0)
    loses = any(
        shorten(e.text, left).count("=") < shorten(e.text, room).count("=") for e in remarked
    )
    return widest + 3 if widest <= left and not loses else None


def _lines(evidence: Evidence, room: int, beside: int | None, pen: Pen) -> Iterator[str]:
    if beside and evidence.remark:
        yield shorten(evidence.text, beside - 3).ljust(beside) + pen(evidence.remark, "cyan")
    else:
        yield from _folded(shorten(evidence.text, room), room)
        for line in hanging("^ ", 2, wrapped(evidence.remark, room - 2)):
            yield pen(line, "cyan")
    if callers := wording.callers(evidence.stack)[:MOST_FRAMES]:
        for line in hanging("  by ", 5, wrapped(" < ".join(callers), room - 5)):
            yield pen(line, "bold")


def _folded(text: str, room: int) -> list[str]:
    """The beginning and the end, which holds a call's result and a message's reason."""
    text = text.replace("`", "'")
    keep = MOST_LINES * room // 2
    lines = wrapped(text, room)
    while len(lines) > MOST_LINES:
        keep -= 5
        lines = wrapped(f"{text[:keep]} ... {text[-keep:]}", room)
    return lines
