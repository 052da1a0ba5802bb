"""The start of a DNS message, which is all that a trace usually shows."""

import re
from typing import NamedTuple

DNS_PORT = 53
LONGEST_LABEL = 63
_HEADER = 12
_LABEL = re.compile(rb"[\w*-]*")


class DnsMessage(NamedTuple):
    name: str  # ends in "..." if the trace cut it
    is_reply: bool
    code: int  # 0 no error, 2 server failure, 3 no such name, 5 refused
    answers: int

    @property
    def is_reverse(self) -> bool:
        return bool(re.match(r"(\d+\.){4}|([0-9a-f]\.){8}", self.name)) or ".arpa" in self.name


def labels_at(data: bytes, start: int) -> tuple[list[bytes], int]:
    """The labels of the name that begins at `start`, and where they end."""
    labels = []
    while start < len(data) and 0 < data[start] <= LONGEST_LABEL:
        labels.append(data[start + 1 : start + 1 + data[start]])
        start += 1 + data[start]
    return labels, start


def parse_dns(data: bytes) -> DnsMessage | None:
    if len(data) < _HEADER + 2 or data[2] & 0x78 or data[4:6] != b"\0\1":
        return None
    labels, end = labels_at(data, _HEADER)
    is_cut = end >= len(data)
    if not labels or not all(map(_LABEL.fullmatch, labels)) or (not is_cut and data[end]):
        return None
    name = b".".join(labels).decode().rstrip(".") + ("..." if is_cut else "")
    return DnsMessage(name, bool(data[2] & 0x80), data[3] & 0x0F, int.from_bytes(data[6:8], "big"))
