"""How grave a log message is, told from its level or its words, with no wording of its own."""

import errno
import os
import re
from enum import IntEnum

from diag._daemons.patterns import words_of


class Grade(IntEnum):
    INFO = 0
    WARNING = 1  # it says so, or it has no level and speaks of a failure
    ERROR = 2


_LEVELS = {
    **dict.fromkeys(["trace", "debug", "verbose", "info", "notice"], Grade.INFO),
    **dict.fromkeys(["warn", "warning"], Grade.WARNING),
    **dict.fromkeys(["err", "error", "severe", "crit", "critical", "alert"], Grade.ERROR),
    **dict.fromkeys(["emerg", "emergency", "fatal", "panic"], Grade.ERROR),
}
_ANY = "|".join(_LEVELS)
# "error:", "[core:error]", "level=error" or "ERROR", after at most a few words.
_LEVEL = re.compile(
    rf"(?:[^;\s]{{0,300}};|\S{{1,80}} +){{0,4}}?"
    rf"(?:(?ai:[\[<(](?:\w+:)?({_ANY}) *[\]>)]|\W?(?:level|lvl|severity)\W{{1,4}}({_ANY})\b)"
    rf"|(?:LOG_)?({_ANY.upper()})(?![\w=/.])(?! *=))"
)
_LEADING_LEVEL = re.compile(
    rf"(?:[^;\s]{{0,300}};|\S{{1,80}}[:\]] +){{0,3}}?(?:({_ANY})\d? ?[:!]|(error) )", re.I | re.A
)

ERRNO_TEXT = re.compile(
    "|".join(sorted(map(re.escape, map(os.strerror, errno.errorcode)), key=len, reverse=True))
)
_FAILURES = (
    "fail|fails|failed|failing|failure|error|errors|errno|fatal|panic|exception|cannot|can't"
    "|could not|couldn't|unable|denied|refused|refusing|rejected|timed out|invalid|illegal|bad"
    "|malformed|corrupt|corrupted|unreachable|unavailable|unexpected|unexpectedly|aborting"
    "|not found|not responding|not permitted|not authorized|no such|no space|too many"
    "|out of memory|exceeded|read-only file system|stale file handle|broken pipe|segfault"
)
_FAILURE = re.compile(rf"(?<![\w./-])(?:{_FAILURES})(?![\w/-]|\.\w)", re.I)
_TELLING_WORDS = frozenset(max(words_of(phrase), key=len) for phrase in _FAILURES.split("|"))
_NO_FAILURE = re.compile(
    r"\b(?:no|0|without|non)[ -](?:errors?|failures?|failed|fatal|rejected)\b"
    r"|\b(?:errors?|errno|failures?|failed)\W{1,3}(?:0|false|none|success)\b",
    re.I,
)
# A command that someone ran, and quoted phrases. A quoted path or name has no space in it.
_ANOTHERS = re.compile(r"""(?:COMMAND=|CMD \(|Invoked with ).*|(?<!\w)(["'])[^"'\s]*\s[^"']*\1""")


def level_of(message: str) -> Grade | None:
    """The grade of the level that a message begins with, if it has one."""
    found = _LEADING_LEVEL.match(message) or _LEVEL.match(message)
    return _LEVELS[found[found.lastindex or 0].lower()] if found else None


def grade_of(message: str, *, has_levels: bool = False) -> Grade:
    """Its grade. Where the log `has_levels`, a message without one is only information."""
    if (level := level_of(message)) is not None:
        return level
    if has_levels or _TELLING_WORDS.isdisjoint(words_of(message)):
        return Grade.INFO
    is_failure = _FAILURE.search(_NO_FAILURE.sub("", _ANOTHERS.sub("", message)))
    return Grade.WARNING if is_failure else Grade.INFO


def own_words(message: str) -> str:
    """The message without what it only quotes. A complaint is its own throughout."""
    unquoted = _ANOTHERS.sub("", message)
    return message if unquoted == message or grade_of(message) else unquoted
