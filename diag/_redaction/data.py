"""Disguises the data of a saved call, and keeps what causes read in it.

That is the header of a protocol, the name in a lookup, and whether two messages are the same.
"""

import hashlib
import os
import re
from collections.abc import Callable
from string import ascii_lowercase, digits
from typing import NamedTuple

from diag._model.discovery import from_schedulers
from diag._model.dns import labels_at
from diag._model.secrets import secrets_in
from diag._redaction.names import NAME, Names
from diag._redaction.words import ORDINARY

HEADER = 16  # bytes
MOST_HIGH_BYTES = 3  # in a header that has no zero; with more it could be a key
PLAIN_DIGITS, PLAIN_LETTERS = 3, 2  # a number or a word this short is nobody's
# Over TCP a length comes first. One question, and few records.
_DNS = re.compile(r"(?s)(?:..)??..[\x00-\x07\x80-\x87].\0\x01(?:[\0\x01].){3}(?=[\x01-\x3f][\w-])")
_NSCD = re.compile(r"(?s)\x02\0\0\0(?:(?P<user>[\0\x0f])|[\x04\x05\x0e])\0\0\0.\0\0\0([\w.-]+)\0")
_PIECE = re.compile(r"\d+|[A-Za-z][A-Za-z0-9]*")
_WORD = re.compile(NAME, re.ASCII)
_MUNGE_WORD = re.compile(r"MUNGE|Expired|Rewound|Replayed|Unauthorized|cred[entia]*")
_NOT_TEXT = re.compile(r"[^\n -~]")


class Request(NamedTuple):
    """A message cut around its user's name, by what a scheduler's folder has as READ_REQUEST."""

    header: str
    user: str
    rest: str
    spell: Callable[[str], str]  # how the format writes a name there


def learn_from_lookup(data: str, names: Names) -> None:
    """Learn the name in a DNS question, an nscd lookup or a scheduler's request."""
    if header := _DNS.match(data):
        names.learn_host(_question(data, header.end())[0], is_sure=False)  # it may be cut
    elif request := _NSCD.match(data):
        (names.learn_user if request["user"] else names.learn_host)(request[2])
    elif message := _request_in(data):
        names.learn_user(message.user)


def _request_in(data: str) -> Request | None:
    requests = (read(data) for read in from_schedulers("names", "READ_REQUEST"))
    return next(filter(None, requests), None)


def _question(data: str, start: int) -> tuple[str, int]:
    """The name that a DNS message asks about, and where it ends."""
    labels, end = labels_at(data.encode("latin-1"), start)
    return b".".join(labels).decode("latin-1"), end


class Disguise:
    def __init__(self, replace: Callable[[str], str]) -> None:
        self._replace = replace
        self._salt = os.urandom(16)

    def __call__(self, data: str) -> str:
        if len(data) == 1 and data > " ":  # a shell reads a password a byte at a time
            return "x"
        if header := _DNS.match(data):
            name, end = _question(data, header.end())
            labels = "".join(chr(len(label)) + label for label in self._replace(name).split("."))
            return header[0] + labels + data[end : end + 5]  # type and class, but no answers
        if request := _request_in(data):
            stand_in = request.spell(self._replace(request.user))
            return request.header + stand_in + self._text(request.rest)
        head = data[:HEADER]
        if "\0" not in head and sum(byte > "\x7f" for byte in head) > MOST_HIGH_BYTES:
            return self._noise(data).decode("latin-1")
        return self._text(data)

    def _text(self, data: str) -> str:
        for start, end in secrets_in(data):
            data = data[:start] + self._scrambled(data[start:end]) + data[end:]
        return _WORD.sub(self._word, data[:HEADER] + _NOT_TEXT.sub("\0", data[HEADER:]))

    def _word(self, found: re.Match[str]) -> str:
        own = set(_PIECE.findall(found[0]))
        replaced = self._replace(found[0])
        if replaced.replace(".", "").isdigit() and replaced.count(".") == 3:
            return replaced
        return _PIECE.sub(lambda piece: self._piece(piece[0], own), replaced)

    def _piece(self, piece: str, own: set[str]) -> str:
        is_short = len(piece) <= (PLAIN_DIGITS if piece.isdigit() else PLAIN_LETTERS)
        is_plain = is_short or piece.lower() in ORDINARY or bool(_MUNGE_WORD.fullmatch(piece))
        return piece if is_plain or piece not in own else self._scrambled(piece)

    def _scrambled(self, text: str) -> str:
        letters = digits if text.isdigit() else ascii_lowercase
        return "".join(letters[byte % len(letters)] for byte in self._noise(text))

    def _noise(self, text: str) -> bytes:
        return hashlib.shake_128(self._salt + text.encode(errors="replace")).digest(len(text))
