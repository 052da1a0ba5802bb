"""The parts of a MIME message. Text keeps the line numbers that it has in the mail itself."""

import binascii
import email
import io
import re
from collections.abc import Iterator
from email.message import Message
from functools import partial
from typing import NamedTuple

from diag._readers.entries import Entry
from diag._readers.limits import LONGEST_LINE
from diag._readers.lines import Block, decoded

_BREAK = re.compile(r"<br ?/?>|</(?:p|div|pre|tr)>", re.IGNORECASE)
_TAG = re.compile(r"</?[A-Za-z!][^<>]{0,999}>")


class Text(NamedTuple):
    label: str
    block: Block


def parts(name: str, content: bytes) -> Iterator[Text | Entry]:
    whole = content.replace(b"\r\n", b"\n").decode("latin-1")
    position, line = 0, 1
    for index, part in enumerate(_leaves(email.message_from_string(whole)), 1):
        label = part.get_filename() or f"part-{index}"
        payload = str(part.get_payload())
        transfer = str(part.get("Content-Transfer-Encoding", "")).strip().lower()
        is_html = part.get_content_type() == "text/html"
        if transfer == "base64" or (start := whole.find(payload, position)) < 0:
            body = part.get_payload(decode=True)
            body = body if isinstance(body, bytes) else b""
            body = _plain(decoded(body)).encode() if is_html else body
            yield Entry(f"{name}/{label}", partial(io.BytesIO, body))
            continue
        line += whole.count("\n", position, start)
        lines = list(_lines(payload, line, transfer == "quoted-printable", is_html))
        position, line = start + len(payload), line + payload.count("\n")
        kept = [(number, text) for number, text in lines if len(text) <= LONGEST_LINE]
        numbers, texts = [number for number, _ in kept], [text for _, text in kept]
        yield Text(label, Block(numbers, texts, len(lines) - len(kept)))


def _leaves(message: Message) -> Iterator[Message]:
    children = message.get_payload()
    if not isinstance(children, list):
        yield message
        return
    members = [child for child in children if isinstance(child, Message)]
    if message.get_content_subtype() == "alternative":
        members = [each for each in members if each.get_content_type() == "text/plain"] or members
        members = members[:1]
    for member in members:
        yield from _leaves(member)


def _lines(payload: str, first: int, is_quoted: bool, is_html: bool) -> Iterator[tuple[int, str]]:
    begun: list[str] = []
    for number, line in enumerate([*payload.split("\n"), ""], first):
        if is_quoted and line.endswith("="):
            begun.append(line[:-1])
            continue
        raw = "".join([*begun, line]).encode("latin-1")
        text = decoded(binascii.a2b_qp(raw) if is_quoted else raw)
        for piece in (_plain(text) if is_html else text).split("\n"):
            yield number - len(begun), piece
        begun = []


def _plain(markup: str) -> str:
    """Entities are left for the reader of pastes, which knows them."""
    return _TAG.sub("", _BREAK.sub("\n", markup))
