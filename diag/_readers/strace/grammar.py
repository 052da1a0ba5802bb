"""The parts of a line of strace."""

import errno
import re
from functools import lru_cache
from itertools import chain

from diag._model.calls import Call
from diag._model.notation import DECORATION, STRING, number
from diag._model.syscalls import SYSCALLS
from diag._readers.limits import LONGEST_ARGUMENTS

# A call that the tracer did not know. Its own table does not count these.
UNNAMED = re.compile(r"syscall_|SYS_\d")

_COMM = r"(?:<.{0,64}?>)?"
_LEADER = (
    rf"(?:\[pid {{0,9}}(?P<bracketed>\d{{1,7}}){_COMM}\] {{0,9}}|"
    rf"(?P<column>\d{{1,7}}){_COMM} {{1,20}})?"
    r"(?:(?P<stamp>\d\d:\d\d:\d\d(?:\.\d{1,9})?|\d{9,10}(?:\.\d{1,9})?|\d{1,6}\.\d{1,9}) {1,9})?"
    r"(?:\(\+ {0,9}[\d.]{1,20}\) )?"
    r"(?:\[ {0,16}(?:[\dxa-f?]{1,18}|\w{1,40}_[ut]\b[^\]]{0,99})\] ){0,3}"
)
_OPENING = (
    r"(?:(?P<name>(?:[\w.+-]{1,60}->)?[A-Za-z_]\w{0,199}(?:@[\w.+-]{1,60})?)\("
    r"|<\.\.\. (?P<resumed>[\w.@>+?-]{1,200}) resumed ?>"
    r"|(?P<event>--- (?=SIG|stopped|\{si_|Called)|\+\+\+ (?=exited|killed|superseded)"
    r"|\[ Process PID=))"
)
# What is left on a line whose next word, an argument or `resumed>`, was very long.
STUB = re.compile(_LEADER + r"(?:<\.\.\. (?:\w{1,40} )?)?", re.ASCII)
HEAD = re.compile(_LEADER + _OPENING, re.ASCII)
_INNER_HEAD = re.compile(rf"(?:(?<=[ )>])|(?=\[pid )){_LEADER}{_OPENING}", re.ASCII)

_MARKER = r"<(?:unfinished|detached|no return|pid changed to (?P<heir>\d{1,7})) \.\.\.[\w ]{0,20}>"
_RETURN = r"\) {0,200}= {0,9}(?=-?\d|\?)"
_TOKEN = re.compile(
    rf"{STRING}|(?<=[\dD]){DECORATION}|/\*[^*]{{0,200}}\*/"
    rf"|(?P<returned>(?:{_MARKER.replace('?P<heir>', '')})?{_RETURN})|(?P<marker>{_MARKER})"
    r"|(?P<glued>\+\+\+ (?:killed|exited) |--- SIG)|[()]",
    re.ASCII,
)
_OPAQUE = re.compile(rf"{STRING}|(?<=[\dD]){DECORATION}|<\.\.\. resuming [\w ]{{1,60}}\.\.\.>")
_CUT = re.compile(r'"|^\.\.\.(?!, )|(?:[|=$<>]|, [a-f]{0,9}[g-z_][a-z_]{0,20})$')
_LAST_RETURN = re.compile(rf"(?P<returned>{_RETURN})(?=[^\"=]{{1,200}}$)", re.ASCII)
_LIBRARY_RETURN = re.compile(r"\) {1,200}= (?:[<\"'{]|nil)")
_VALUE = re.compile(
    rf"(?P<value>0x[\da-f]{{1,16}}|(?P<octal>0[0-7]{{1,19}}\b)|-?\d{{1,20}}|\?)(?:{DECORATION})?"
    r"(?: {0,9}(?P<error>E[A-Z\d_]{2,30}\b|E\?\?\?)| \(errno (?P<errno>\d{1,5})\))?",
    re.ASCII,
)
_DURATION = re.compile(r"(?<![^ )])<(\d{1,9}(?:\.\d{1,9})?)>", re.ASCII)
# strace's own remarks. They can land in the middle of a call.
NOTICE = re.compile(
    r"(?:\^C ?)?(?:(?P<program>(?:\.{0,2}/[\w./-]{0,99})?[sl]trace[\d.-]{0,9}: )"
    r"|(?=Process \d+ [adsr]|\[ Process PID=|umove(?:n|str): ))"
    r"(?:Process (?P<pid>\d{1,7}) (?P<verb>attached|detached|suspended|resumed))?",
    re.ASCII,
)
# What a program wrote to the terminal follows the length in its write.
SPLICED = re.compile(rf"(\d{{1,9}}(?:{DECORATION})?, {STRING}(?:\.\.\.)?, \d+)(?:[^\d )]| [^<])")


def is_syscall(name: str) -> bool:
    return name in SYSCALLS or bool(UNNAMED.match(name))


def is_surely_a_record(head: re.Match[str]) -> bool:
    """Whether this head is more than a word before a parenthesis."""
    return bool(not head["name"] or is_syscall(head["name"]) or head["bracketed"] or head["stamp"])


def record_head(text: str) -> re.Match[str] | None:
    """The head that a text begins with, if it is surely a record's."""
    head = HEAD.match(text)
    return head if head and is_surely_a_record(head) else None


def has_pid(head: re.Match[str]) -> bool:
    return bool(head["column"] or head["bracketed"])


def next_head(text: str, start: int) -> int:
    """Where another record begins on the same line, or the length of the line."""
    for head in chain([HEAD.match(text, start)], _INNER_HEAD.finditer(text, start)):
        if head and is_surely_a_record(head):
            return head.start()
    return len(text)


def end_of_arguments(text: str, start: int) -> re.Match[str] | None:
    """The `returned`, `marker` or `glued` that ends a call's arguments."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        if token[0] == "(":
            depth += 1
        elif depth and token[0].startswith(")"):
            depth -= 1
        elif token.lastgroup:
            return token
    # A stray quote or parenthesis may have hidden it. A write's result repeats its length.
    last = _LAST_RETURN.search(text, start)
    if last and '"' not in _OPAQUE.sub("", text[start:]):
        length = SPLICED.match(text, start)
        return last if length and length[1].endswith(f" {text[last.end() :].split()[0]}") else None
    return last


def read_outcome(call: Call, text: str, start: int) -> int:
    """Give the call what follows `= `, and return where that ends."""
    found = _VALUE.match(text, start)
    assert found
    value, error = found["value"], found["error"]
    if found["errno"]:
        error = errno.errorcode.get(int(found["errno"]), f"ERRNO_{found['errno']}")
    call.error = _whole(error) if error and value in ("-1", "?") else None
    call.result = -1 if call.error else int(value, 8) if found["octal"] else number(value)
    end = noted = found.end()
    if end < len(text):
        end = next_head(text, noted)
        if duration := _DURATION.search(text, noted, end):
            call.duration = float(duration[1])
        if text.startswith(("(", " ("), noted):
            last = duration.start() if duration else end
            noted = text.rfind(")", noted, last) + 1 or last
    call.outcome = text[start:noted][:LONGEST_ARGUMENTS]
    return end


@lru_cache(256)
def _whole(error: str) -> str:
    """The full name of an error that a terminal may have cut short."""
    fitting = [name for name in errno.errorcode.values() if name.startswith(error)]
    return fitting[0] if len(fitting) == 1 else error


def is_cut(args: str) -> bool:
    """Whether arguments stop where strace never does while it waits for a call to return."""
    bare = _OPAQUE.sub("", args)
    is_balanced = all(bare.count(left) == bare.count(right) for left, right in ("()", "[]", "{}"))
    return not is_balanced or bool(_CUT.search(bare))


def lacks_its_end(text: str) -> bool:
    """Whether a line opens a call, signal or exit and stops short of closing it."""
    head = HEAD.match(text)
    if not head:
        return False
    if head["event"]:
        return not text.endswith(("---", "+++", "]"))
    return not (end_of_arguments(text, head.end()) or _LIBRARY_RETURN.search(text))
