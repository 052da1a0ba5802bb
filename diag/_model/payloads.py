"""What may be shown of the data that a call moved.

A slice of a key or of a job's script looks like any other bytes, so no list of patterns finds
them all. Data is therefore hidden unless it is of a kind known to be a message.
"""

import re
from collections.abc import Callable
from typing import TypeVar

from diag._model import notation
from diag._model.calls import EXECS, READS, WRITES
from diag._model.secrets import HIDDEN, holds_secrets, without_secrets
from diag._model.texts import with_texts

T = TypeVar("T")

CARRIERS = READS | WRITES | {"getrandom", "add_key", "keyctl", "vmsplice", "msgsnd", "msgrcv"}
CARRIERS |= {"process_vm_readv", "process_vm_writev", "mq_timedsend", "mq_timedreceive"}
CARRIERS |= {"fwrite", "fread", "fputs", "fgets", "memcpy", "crypt", "putenv", "setenv"}  # ltrace

_CALL = re.compile(r"(?:[\w.+-]{1,60}->|SYS_|<\.\.\. )?(\w{1,40})(?:@\S{1,60}?)?(?:\(| resumed>)")
_ADDRESS_BEFORE = re.compile(r"(?:path=@?|inet_addr\(|AF_INET6, |_addr=|_port=|index\(|\d,@?)$")
_ENVIRONMENT = re.compile(r'(\](?:\.\.\.)?, )\[".*?(?:\](?=(?:, \w+)?(?:\) =| <unf|$))|$)', re.S)
_MESSAGE = re.compile(
    r"""[^\n=]{0,32}?(?:\d\d:\d\d:\d\d|\d{4}-\d\d-\d\d) | \[?\d{10}\b | <\d{1,3}>
    | \[?(?i:debug|info|notice|warn|warning|error|fatal)\d?[\]:\ ] | [\w.-]{2,30}\[\d+\]:\ """,
    re.VERBOSE,
)
_BINARY = re.compile(r"[\0-\x06\x0e-\x1a\x1c-\x1f]")
_HEX_ESCAPE = re.compile(r"\\\\|\\x(..)(?=([0-9])?)")


def decoded(text: str) -> str:
    """A string of strace's, with a character for each byte."""
    return notation.unescape(text).decode("latin-1")


def spelled_in_hex(data: str) -> str:
    """The data with strace's escapes, in hexadecimal. It is fast enough for every traced call."""
    return data.encode("unicode_escape").decode("ascii").replace('"', '\\"')


def spelled(data: str) -> str:
    """The same in strace's usual octal, which has leading zeros only before a digit."""

    def octal(found: re.Match[str]) -> str:
        return f"\\{int(found[1], 16):{'03o' if found[2] else 'o'}}" if found[1] else found[0]

    return _HEX_ESCAPE.sub(octal, spelled_in_hex(data))


def is_message(data: str, fd: int) -> bool:
    """Whether data is a line of a log, or text for standard output or error."""
    is_text = not _BINARY.search(data.rstrip("\0"))
    return is_text and (fd in (1, 2) or bool(_MESSAGE.match(data)))


def with_strings(
    name: str,
    text: str,
    data: Callable[[str], str],
    other: Callable[[str], str],
    cut: Callable[[str], str] = str,
) -> str:
    """Part of a call, with its data and its other strings rewritten and no environment.

    A string that the tracer cut short then goes through `cut` too.
    """

    def rewritten(found: re.Match[str]) -> str:
        is_address = _ADDRESS_BEFORE.search(text, max(0, found.start() - 12), found.start())
        before = decoded(found[1])
        after = (data if name in CARRIERS and not is_address else other)(before)
        if text.startswith("...", found.end()):
            after = cut(after)
        return found[0] if after == before else f'"{spelled(after)}"'

    if name in EXECS:
        text = _ENVIRONMENT.sub(rf"\1{HIDDEN}", text)
    return notation.STRING_EVEN_IF_CUT.sub(rewritten, text)


def discreet_line(text: str) -> str:
    """A call or any other line, with nothing in it that could be a secret."""
    call = _CALL.match(text)
    if not call or '"' not in text:
        return without_secrets(text)
    arguments = text[call.end() :]
    file, fd = notation.decoration(arguments), notation.number(arguments) or 0

    def shown(data: str) -> str:
        if holds_secrets(file):
            return data and HIDDEN
        if not data.strip("\0\1\n"):  # a wake-up or a counter
            return data
        return without_secrets(data) if is_message(data, fd) else HIDDEN

    text = with_strings(call[1], text, shown, without_secrets)
    return text if call[1] in CARRIERS else without_secrets(text)


def discreet(frozen: T) -> T:
    """A diagnosis or the like, with every text discreet."""
    return with_texts(frozen, discreet_line, keep=("syscalls", "functions", "source", "inputs"))
