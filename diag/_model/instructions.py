"""Advice that root will paste. Its values stay apart from its own text, and are quoted last."""

import re
import shlex
from collections.abc import Callable, Iterable
from itertools import groupby
from typing import NamedTuple

COMMAND = re.compile(r"`([^`]+)`")  # as it stands in a sentence
# What stands between these can be rewritten without changing how a shell reads the rest.
_SHELL_SYNTAX = re.compile(r"""(\\x[0-9a-f]{2}|\\.|['"`$#;|&()<>])""")


class Value(NamedTuple):
    """Somebody else's text, which must reach a program as part of one argument."""

    text: str
    shells: int = 1  # how many will read it: 2 through ssh, 0 inside the command's own quotes

    def __str__(self) -> str:
        text = self.text
        for _ in range(self.shells):
            text = quoted(text)
        return text


class Instruction(str):
    """A command or a sentence as it is printed, with the parts that it was made from."""

    parts: tuple[str | Value, ...]

    def __new__(cls, parts: Iterable[str | Value]) -> "Instruction":
        parts = tuple(parts)
        instruction = super().__new__(cls, "".join(map(str, parts)))
        instruction.parts = parts
        return instruction

    def rewritten(self, change: Callable[[str], str]) -> "Instruction":
        """A copy with secrets hidden or names replaced, and its values quoted anew."""
        return Instruction(
            part._replace(text=change(part.text))
            if isinstance(part, Value)
            else _between_syntax(part, change)
            for part in self.parts
        )


def _between_syntax(text: str, change: Callable[[str], str]) -> str:
    pieces = _SHELL_SYNTAX.split(text)
    pieces[::2] = map(change, pieces[::2])
    return "".join(pieces)


def quoted(text: str) -> str:
    """One word of bash that stands for `text`, on one line and with no backquote in it."""
    runs = ((is_shown, "".join(run)) for is_shown, run in groupby(text, _can_be_shown))
    return "".join(shlex.quote(run) if is_shown else _in_hex(run) for is_shown, run in runs) or "''"


def _can_be_shown(character: str) -> bool:
    """A backquote would end the `command` that a sentence holds."""
    return character.isprintable() and character != "`"


def _in_hex(text: str) -> str:
    escapes = "".join(f"\\x{byte:02x}" for byte in text.encode(errors="surrogateescape"))
    return f"$'{escapes}'"
