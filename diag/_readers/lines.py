"""Bytes to numbered lines, a block at a time."""

import codecs
import json
import re
from collections.abc import Iterator, Sequence
from typing import IO, NamedTuple

from diag._readers.limits import LONGEST_LINE

BLOCK = 1 << 16

_NULS = re.compile("\0\0+")


class Block(NamedTuple):
    numbers: Sequence[int]
    lines: Sequence[str]
    overlong: int = 0  # lines that were left out


def _as_latin_1(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("latin-1"), error.end


codecs.register_error("diag-latin-1", _as_latin_1)


def decoded(content: bytes, encoding: str = "utf-8") -> str:
    return content.decode(encoding, "diag-latin-1")


def _encoding(head: bytes) -> str:
    """A few NULs at the start are a hole in a log; wide text has them throughout."""
    encoding = json.detect_encoding(head)
    is_marked = encoding in ("utf-16", "utf-32", "utf-8-sig")
    sample = head[:200]
    is_wide = sample.strip(b"\0") and b"\0" * 4 not in sample and 3 * sample.count(0) > len(sample)
    return encoding if is_marked or is_wide else "utf-8"


def blocks(stream: IO[bytes], size: int = BLOCK) -> Iterator[Block]:
    chunk = stream.read(size)
    decode = codecs.getincrementaldecoder(_encoding(chunk))("diag-latin-1").decode
    number, rest, skipping, newline = 1, "", False, ""
    while chunk:
        following = stream.read(size)
        text = rest + decode(chunk, not following)
        chunk = following
        newline = newline or ("\r" if text.count("\r") > 1 + 10 * text.count("\n") else "\n")
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace(newline, "\n")
        if "\0" in text:
            text = _NULS.sub("\0", text)
        lines = text.split("\n")
        rest = lines.pop() if following or not lines[-1] else ""
        if skipping and lines:
            lines[0], skipping = "", False
        overlong = len(rest) > LONGEST_LINE and not skipping
        if overlong or skipping:
            rest, skipping = "", True
        if overlong or (lines and not text.isspace()):
            yield Block(range(number, number + len(lines)), lines, overlong)
        number += len(lines)
