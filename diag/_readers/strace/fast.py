"""The hot path: runs of ordinary strace lines, at one Call each.

It takes only what StraceReader would read in the same way, and leaves it every other line.
"""

import re
from collections.abc import Callable, Iterator
from typing import TypeVar

from diag._model.calls import FORKS, Call
from diag._model.records import Record
from diag._model.source import Clock
from diag._readers.strace import StraceReader
from diag._readers.strace.grammar import HEAD
from diag._readers.strace.halves import forking

# Whole calls, in an ordinary spelling, that show a text to be a capture rather than a paste.
WARM_UP = 100
MOST_REMEMBERED, LONGEST_REMEMBERED = 1024, 1000  # texts, and characters of one

_PIDS = {"column": r"(\d{1,7}) +", "bracketed": r"\[pid +(\d{1,7})\] "}
_STAMPS = {
    Clock.NONE: "()",
    Clock.EPOCH: r"(\d{9,10}\.?\d{0,9}) ",
    Clock.TIME_OF_DAY: r"(\d\d:\d\d:\d\d\.?\d{0,9}) ",
    Clock.RELATIVE: r" {0,5}(\d{1,6}\.\d{1,9}) ",
}
# `(?:x|)` and not `(?:x)?`, here and below: the engine runs that faster.
_CALL = r"(?!syscall_)([a-z_][a-z_\d]{0,30})\((?=(\d{1,10})[,<) ]|)"
_FIRST_HALF = re.compile(rf"{_CALL}(.{{0,4000}}) <unfinished \.\.\.>$", re.ASCII)
_RETURN = re.compile(
    rf"(?:{_CALL}|<\.\.\. (?!syscall_)([a-z_\d]{{1,31}}) resumed>)(.{{0,4000}})\) +="
    r" ((?:([1-9]\d{0,18}|0|0x[\da-f]{1,16})|\?|-1 (E[A-Z\d_]{2,30}))"
    r"(?:| \(.{0,400}\)|<[^ ]{1,400}>))$",
    re.ASCII,
)
_DURATION = re.compile(r"(\d{1,9}\.\d{1,9})>", re.ASCII)

# Whether it is a second half, and then the fields of a Call from `name` to `error`.
_Parts = tuple[bool, str, int, str, str, int | None, str | None]
V = TypeVar("V")


def read_ordinary(
    reader: StraceReader, lines: Iterator[tuple[int, str]], out: list[Record]
) -> tuple[int, str] | None:
    """Append the calls of `lines` to `out`, up to the first unusual line, which is returned."""
    head, time = reader.head, reader.time
    assert head
    pid = next((pattern for form, pattern in _PIDS.items() if head[form]), "()")
    parse = re.compile(pid + _STAMPS[time.clock] + "(.*)", re.ASCII | re.DOTALL).match
    seconds = {Clock.TIME_OF_DAY: time.of_day, Clock.RELATIVE: time.relative}.get(time.clock, float)
    source, pending, unmarked = reader.source, reader.halves, reader.task_ids.unmarked
    may_hold_output = not head["column"]  # only a file of strace's own has that column
    pending.make_room()
    append, call, taken = out.append, reader.latest, 0
    for number, line in lines:
        parts = None
        if found := parse(line):
            pid, stamp, text = found.groups()
            untimed, _, ending = text.rpartition(" <")
            duration = _DURATIONS[ending]
            parts = _PARTS[text if duration is None else untimed]
        if parts:
            is_second_half, name, fd, args, outcome, result, error = parts
            tid = _TIDS[pid] if pid else unmarked
            if not outcome:
                if duration is not None:
                    break
                call = pending[tid] = Call(
                    source, number, tid, seconds(stamp) if stamp else None, name, fd, args,
                    "", None, None, None,
                )  # fmt: skip
                if name in FORKS:
                    append(forking(call))
            elif may_hold_output and args.count("(") != args.count(")"):
                break
            elif not is_second_half:
                if tid in pending:
                    del pending[tid]
                call = Call(
                    source, number, tid, seconds(stamp) if stamp else None, name, fd, args,
                    outcome, result, error, duration,
                )  # fmt: skip
                append(call)
            elif (begun := pending.get(tid)) and begun.name == name:
                call = pending.pop(tid)
                start = call.args.removesuffix(" ") if args[:1] == " " else call.args
                call.args = (start + args).rstrip()
                call.resumed, call.outcome, call.result, call.error = number, outcome, result, error
                if duration is None:
                    duration = time.between(call.time, seconds(stamp) if stamp else None)
                elif seconds is not float:  # such a clock counts on every line
                    seconds(stamp)
                call.duration = duration
                append(call)
            else:
                break
        elif line.startswith((" > ", " | ")):
            reader.latest = call
            if reader.read(number, line[1:]) is None:  # a frame of -k, or a dump
                break
        elif (head := HEAD.match(line)) and head["event"] and line.endswith((" +++", " ---")):
            out += reader.read(number, line) or ()
            call, unmarked = None, reader.task_ids.unmarked
        else:
            break
        taken += 1
    else:
        number = 0
    source.lines += taken
    reader.latest = call
    return (number, line) if number else None


def _duration(ending: str) -> float | None:
    """The seconds that -T gives after a line's last `<`."""
    return float(found[1]) if (found := _DURATION.fullmatch(ending)) else None


def _parts(text: str) -> _Parts | None:
    """What a line says between its time stamp and its duration; None if that is unusual."""
    if found := _FIRST_HALF.match(text) if text[-2:] == ".>" else None:
        name, fd, args = found.groups()
        return False, name, int(fd) if fd else -1, args, "", None, None
    if not (found := _RETURN.match(text)):
        return None
    name, fd, resumed, args, outcome, value, error = found.groups()
    if (name and " = " in args) or (outcome[0] == "?" and args[-4:] == "...>"):
        return None  # two calls on a line, or one that was killed
    result = int(value, 0) if value else -1 if error else None
    return not name, name or resumed, int(fd) if fd else -1, args, outcome, result, error


class _Remembered(dict[str, V]):
    """A function's results by their text. Looking one up is quicker than calling an `lru_cache`."""

    def __init__(self, function: Callable[[str], V]) -> None:
        self._function = function

    def __missing__(self, text: str) -> V:
        if len(self) >= MOST_REMEMBERED:
            self.clear()
        value = self._function(text)
        if len(text) <= LONGEST_REMEMBERED:
            self[text] = value
        return value


# A daemon makes the same calls again and again, so each is taken apart only once.
_PARTS, _DURATIONS, _TIDS = _Remembered(_parts), _Remembered(_duration), _Remembered(int)
