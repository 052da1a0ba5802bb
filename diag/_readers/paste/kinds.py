"""Tells what kind of line a text is."""

import re
from enum import Enum, auto

from diag._readers import listings
from diag._readers.logs.framing import record_start, unframe
from diag._readers.paste import markup, prose
from diag._readers.strace import events, grammar, summary

_TABLE = re.compile(
    r"COMMAND +PID|Netid |Proto |USER +PID|Filesystem |total \d|Limit +Soft|Thread \d"
)
_STAMPED = re.compile(r".{0,40}\d:\d\d|[\[<(\d]")


class Kind(Enum):
    CALL = auto()
    LOG = auto()
    ROW = auto()
    COMMAND = auto()
    ELISION = auto()
    FENCE = auto()
    ALONE = auto()  # machine output that neither continues a line nor is continued
    OTHER = auto()


def is_a_record(text: str) -> bool:
    """Whether it is a call, or a stamped line of a log."""
    head = grammar.HEAD.match(text.strip())
    return grammar.is_surely_a_record(head) if head else kind_of(text.strip()) is Kind.LOG


def is_machine_output(text: str) -> bool:
    """Whether it is a record, or a listing's heading or row."""
    return bool(is_a_record(text) or _TABLE.match(text) or listings.starts_a_row(text.strip()))


def kind_of(text: str) -> Kind:
    if record_start().match(text) or (_STAMPED.match(text) and unframe(text)):
        return Kind.LOG
    if listings.starts_a_row(text):
        return Kind.ROW
    if markup.FENCE.fullmatch(text):
        return Kind.FENCE
    if prose.is_elision(text):
        return Kind.ELISION
    if prose.prompt().match(text):
        return Kind.COMMAND
    starts = (_TABLE, summary.START, grammar.NOTICE, events.FRAME, events.ASIDE)
    is_binary = not text.replace("\t", "").isprintable()
    return Kind.ALONE if is_binary or any(start.match(text) for start in starts) else Kind.OTHER
