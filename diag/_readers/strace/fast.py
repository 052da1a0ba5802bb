"""The hot path: runs of ordinary strace lines, at one regular expression and one Call each.

It takes only what StraceReader would read in the same way, and leaves it every other line.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache

from diag._model.calls import FORKS, Call
from diag._model.records import Record
from diag._model.source import Clock
from diag._readers.limits import MOST_PENDING
from diag._readers.strace import StraceReader

# Whole calls, in an ordinary spelling, that show a text to be a capture rather than a paste.
WARM_UP = 100

_STAMPS = {
    Clock.NONE: "()",
    Clock.EPOCH: r"(\d{9,10}\.?\d{0,9}) ",
    Clock.TIME_OF_DAY: r"(\d\d:\d\d:\d\d\.?\d{0,9}) ",
    Clock.RELATIVE: r" {0,5}(\d{1,6}\.\d{1,9}) ",
}
_BODY = (
    r"(?:(?!syscall_)([a-z_][a-z_\d]{0,30})\((?=(\d{1,10})[,<) ]|)"
    r"|<\.\.\. (?!syscall_)([a-z_\d]{1,31}) resumed>)"
    r"(?:(.{0,4000})\) +="
    r" ((?:([1-9]\d{0,18}|0|0x[\da-f]{1,16})(?:<[^ ]{1,400}>)?|-1 (E[A-Z\d_]{2,30}))"
    r"(?: \(.{0,400}\))?)(?: <(\d{1,9}\.\d{1,9})>)?$"
    r"|(.{0,4000}) <unfinished \.\.\.>$)"
)


@cache
def _parser(pid: str, clock: Clock) -> Callable[[str], re.Match[str] | None]:
    return re.compile(pid + _STAMPS[clock] + _BODY, re.ASCII).match


def read_ordinary(
    reader: StraceReader, lines: Iterator[tuple[int, str]], out: list[Record]
) -> tuple[int, str] | None:
    """Append the calls of `lines` to `out`, up to the first unusual line, which is returned."""
    head, time = reader.head, reader.time
    assert head
    pid = (
        r"(\d{1,7}) +" if head["column"] else r"\[pid +(\d{1,7})\] " if head["bracketed"] else "()"
    )
    parse = _parser(pid, time.clock)
    seconds = {Clock.TIME_OF_DAY: time.of_day, Clock.RELATIVE: time.relative}.get(time.clock, float)
    source, pending, unmarked = reader.source, reader.pending, reader.roll.unmarked
    if len(pending) >= MOST_PENDING:
        reader.forget_the_oldest()
    append, call, unusual, taken = out.append, reader.latest, None, 0
    for taken, (number, line) in enumerate(lines, 1):  # noqa: B007
        found = parse(line)
        if found is None:
            unusual = number, line
            break
        pid, stamp, name, fd, resumed, args, outcome, value, error, duration, half = found.groups()
        tid = int(pid) if pid else unmarked
        if half is not None and name:
            call = pending[tid] = Call(
                source, number, tid, seconds(stamp) if stamp else None, name,
                int(fd) if fd else -1, half, "", None, None, None,
            )  # fmt: skip
            if name in FORKS:
                append(reader.forking(call))
            continue
        if name and " = " not in args:
            if tid in pending:
                del pending[tid]
            call = Call(
                source, number, tid, seconds(stamp) if stamp else None, name,
                int(fd) if fd else -1, args, outcome, int(value, 0) if value else -1, error,
                float(duration) if duration else None,
            )  # fmt: skip
        elif outcome and tid in pending and pending[tid].name == resumed:
            call = pending.pop(tid)
            if args:
                call.args = (call.args + args if args[0] != " " else _spaced(call, args)).rstrip(
                    " "
                )
            call.resumed, call.outcome, call.error = number, outcome, error
            call.result = int(value, 0) if value else -1
            if duration:
                call.duration = float(duration)
                if seconds is not float:  # such a clock counts on every line
                    seconds(stamp)
            elif stamp:
                call.duration = time.between(call.time, seconds(stamp))
        else:
            unusual = number, line
            break
        append(call)
    source.lines += taken - (unusual is not None)
    reader.latest = call
    return unusual


def _spaced(call: Call, rest: str) -> str:
    return call.args.removesuffix(" ") + rest
