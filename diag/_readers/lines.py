"""Bytes to numbered lines, a block at a time."""

import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from diag._readers.limits import LONGEST_LINE

BLOCK = 1 << 16
# In a pattern. U+FFFD is what is left of an accented letter that was not saved as Unicode.
LETTER = r"(?:[^\W\d_]|\ufffd)"

_HOLE = re.compile(rb"\0{4}|\0+[^\0\xfe][^\0]")  # NULs that are no part of a first character
_NULS = re.compile("\0\0+")

Lines = Iterator[tuple[int, str]]  # each with its number


class Block(NamedTuple):
    numbers: Sequence[int]
    lines: Sequence[str]
    left_out: int = 0  # lines that were too long, or cut short

    @classmethod
    def of(cls, lines: Sequence[tuple[int, str]], left_out: int) -> "Block":
        return cls([number for number, _ in lines], [text for _, text in lines], left_out)


def as_text(stream: io.BufferedReader) -> io.TextIOWrapper:
    """The text of a stream in UTF-8, UTF-16 or UTF-32, with its line endings as they are."""
    return io.TextIOWrapper(stream, json.detect_encoding(stream.peek()), "replace", newline="")


def blocks(
    stream: io.BufferedReader,
    size: int = BLOCK,
    was_cut: Callable[[], object] = lambda: False,
    number: int = 1,
) -> Iterator[Block]:
    """The lines of a stream, about `size` characters at a time. A run of NULs becomes one.

    If the stream `was_cut`, its open last line is left out: half a call looks like a blocked one.
    """
    # A log that was truncated while its daemon kept writing begins with a hole.
    if _HOLE.match(stream.peek()):
        while (head := stream.peek()).startswith(b"\0"):
            stream.read(len(head) - len(head.lstrip(b"\0")))
    reader = as_text(stream)
    chunk = reader.read(size)
    # Among other line endings, a lone CR is a progress bar's and ends no line.
    newline = "\r" if reader.newlines == "\r" else "\n"
    rest, skipping = "", False
    while chunk:
        text, chunk = rest + chunk, reader.read(size)
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace(newline, "\n")
        if "\0" in text:
            text = _NULS.sub("\0", text)
        lines = text.split("\n")
        rest = lines.pop() if chunk or was_cut() or not lines[-1] else ""
        if skipping and lines:
            lines[0], skipping = "", False
        left_out = bool(rest) and (len(rest) > LONGEST_LINE or not chunk) and not skipping
        if left_out or skipping:
            rest, skipping = "", True
        if left_out or (lines and not text.isspace()):
            yield Block(range(number, number + len(lines)), lines, left_out)
        number += len(lines)
