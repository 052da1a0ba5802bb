"""The start of a DNS message, which is all that a trace usually shows."""

import re
from typing import NamedTuple

_HEADER = 12
_LABEL = re.compile(rb"[\w*-]+")


class DnsMessage(NamedTuple):
    name: str  # ends in "..." if the trace cut it
    is_reply: bool
    code: int  # 0 no error, 2 server failure, 3 no such name, 5 refused
    answers: int

    @property
    def is_reverse(self) -> bool:
        return bool(re.match(r"(\d+\.){4}|([0-9a-f]\.){8}", self.name)) or ".arpa" in self.name


def parse_dns(data: bytes) -> DnsMessage | None:
    if len(data) < _HEADER + 2 or data[2] & 0x78 or data[4:6] != b"\0\1":
        return None
    labels, at = [], _HEADER
    while at < len(data) and data[at]:
        label = data[at + 1 : at + 1 + data[at]]
        if data[at] > 63 or (label and not _LABEL.fullmatch(label)):
            return None
        labels.append(label.decode())
        at += 1 + data[at]
    if not labels:
        return None
    name = ".".join(labels).rstrip(".") + "..." * (at >= len(data))
    return DnsMessage(name, bool(data[2] & 0x80), data[3] & 0x0F, int.from_bytes(data[6:8], "big"))
