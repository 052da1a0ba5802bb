"""Decodes strace's notation for arguments, in which every source spells its calls."""

import ipaddress
import re
from functools import lru_cache

from diag._model.files import Endpoint, OpenFile, parse_target

# The look-behind keeps a search linear in a string that is never closed.
STRING = r'(?<!\\)"[^"\\]*(?:\\.[^"\\]*)*"'
# What -y puts after a descriptor. A path is opaque, so its end is the first plausible one.
DECORATION = (
    r'<(?:[\w/-]{1,20}:\[[^"]{0,300}?(?:"(?:[^"\\]|\\.){0,500}")?\]>'
    r"|[/\\\w](?:[^<]{0,4200}<){0,2}?[^<]{0,4200}?>(?=[,)\]}( ]|$))(?:\(deleted\))?"
)

_STRING = re.compile(STRING)
STRING_EVEN_IF_CUT = re.compile(r'"([^"\\]*(?:\\.[^"\\]*)*)(?:"|\\?$)', re.DOTALL)
_TOKEN = re.compile(rf"{STRING}|(?<=[\dD]){DECORATION}|/\*.{{0,200}}?\*/|[()\[\]{{}},]")
_AFTER_NUMBER = re.compile(rf"(?<=\d){DECORATION}")
_DECORATED = re.compile(rf"\d+({DECORATION})")
_ESCAPE = re.compile(rb"\\(?:x([0-9a-fA-F]{2})|([0-7]{1,3})|(.))", re.DOTALL)
_CONTROLS = {b"n": b"\n", b"t": b"\t", b"r": b"\r", b"v": b"\v", b"f": b"\f"}
_NUMBER = re.compile(r"(?:\w+=)?(-?)(0x[0-9a-f]{1,16}|[0-9]{1,20})")
_PORT = re.compile(rf"sin6?_port=(?:htons\((\d{{1,5}})\)|({STRING}))")
_HOST = re.compile(rf"(?:inet_addr\(|inet_pton\(AF_INET6, |(sin6?_addr=))({STRING})")
_UNIX_PATH = re.compile(rf"sa_family=[^,]{{1,60}}, (?:sun_)?path=(@?)({STRING})")
_TIME = re.compile(r"\{(?:tv_sec=)?(\d{1,19}), (?:tv_([nu])sec=)?(\d{1,19})\}")


def split_arguments(text: str) -> list[str]:
    """Cut at the commas that are outside strings, decorations, comments and brackets."""
    arguments, depth, start = [], 0, 0
    for token in _TOKEN.finditer(text):
        mark = token[0]
        if mark in ("(", "[", "{"):
            depth += 1
        elif mark in (")", "]", "}"):
            depth -= 1
        elif mark == "," and depth == 0:
            arguments.append(text[start : token.start()].strip())
            start = token.end()
    return [*arguments, text[start:].strip()]


def unescape(text: str) -> bytes:
    return _ESCAPE.sub(_escaped_byte, text.encode("utf-8", "replace"))


def _escaped_byte(found: re.Match[bytes]) -> bytes:
    if found[3]:
        return _CONTROLS.get(found[3], found[3])
    return bytes([int(found[1], 16) if found[1] else int(found[2], 8) & 0xFF])


def strings(text: str) -> list[bytes]:
    return [unescape(quoted[1:-1]) for quoted in _STRING.findall(text)]


def number(text: str) -> int | None:
    """The integer that an argument begins with."""
    found = _NUMBER.match(text)
    if not found:
        return None
    value = int(found[2], 16) if found[2].startswith("0x") else int(found[2])
    return -value if found[1] else value


def seconds(text: str, *, micro: bool = False) -> float | None:
    """A timespec, or a timeval: old versions print both alike, so `micro` says which."""
    found = _TIME.search(text)
    if not found:
        return None
    in_micro = found[2] == "u" if found[2] else micro
    return int(found[1]) + int(found[3]) / (1e6 if in_micro else 1e9)


def decoration(text: str) -> OpenFile | None:
    """What -y says of the descriptor that `text` begins with. It is shared: do not change it."""
    found = _DECORATED.match(text)
    return _decorating(found[1]) if found else None


@lru_cache(256)
def _decorating(text: str) -> OpenFile:
    inner, _, deleted = text[1:].rpartition(">")
    return parse_target(unescape(inner).decode("utf-8", "replace") + deleted)


def undecorated(text: str) -> str:
    return _AFTER_NUMBER.sub("", text)


@lru_cache(64)  # several trackers ask of one call
def address(text: str) -> Endpoint | None:
    """The first socket address in `text`."""
    if unix := _UNIX_PATH.search(text):
        return Endpoint(unix[1] + unescape(unix[2][1:-1]).decode("utf-8", "replace"))
    port = _PORT.search(text)
    if not port:
        return None
    port_number = int(port[1]) if port[1] else int.from_bytes(unescape(port[2][1:-1])[:2], "big")
    host = _HOST.search(text, port.end())
    if not host:
        return Endpoint("?", port_number)  # masked by whoever pasted it
    spelled = unescape(host[2][1:-1])
    if host[1] and len(spelled) in (4, 16):  # -X raw prints the bytes
        packed = ipaddress.ip_address(spelled)
        return Endpoint(str(getattr(packed, "ipv4_mapped", None) or packed), port_number)
    return Endpoint.internet(spelled.decode("utf-8", "replace"), port_number)
