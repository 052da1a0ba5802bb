"""What a descriptor refers to."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

Kind = Literal["file", "socket", "pipe", "other", "unknown"]
WILDCARDS = frozenset({"0.0.0.0", "::", "*"})
STREAMS = {0: "standard input", 1: "standard output", 2: "standard error"}
FIRST_UNRESERVED, FIRST_EPHEMERAL = 1024, 32768  # ports

_HOST_AND_PORT = re.compile(r"(.+):([0-9]{1,5})")


class Endpoint(NamedTuple):
    """A host and port, or with no port the path of a Unix socket."""

    host: str
    port: int | None = None

    def __str__(self) -> str:
        if self.port is None:
            return self.host
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @classmethod
    def internet(cls, host: str, port: int) -> "Endpoint":
        host = host.strip("[]")
        return cls(host.removeprefix("::ffff:") if "." in host else host, port)

    @classmethod
    def parse(cls, text: str) -> "Endpoint | None":
        """Read `host:port` or `[host]:port`."""
        found = _HOST_AND_PORT.fullmatch(text)
        return cls.internet(found[1], int(found[2])) if found else None

    @property
    def is_loopback(self) -> bool:
        return self.host.startswith(("127.", "localhost")) or self.host == "::1"


@dataclass(slots=True, kw_only=True)
class OpenFile:
    """As much as is known; every source fills in what it can see."""

    kind: Kind = "unknown"
    path: str | None = None  # for "other", the kernel's name: anon_inode:[eventfd]
    deleted: bool = False
    mode: str | None = None  # "r", "w" or "rw"
    inode: int | None = None
    protocol: str | None = None  # "tcp", "udp", "unix", "netlink", ...
    local: Endpoint | None = None
    peer: Endpoint | None = None
    state: str | None = None  # LISTEN, ESTABLISHED, CLOSE_WAIT, ...; DEAD if in no kernel table

    def __str__(self) -> str:
        if self.kind == "socket":
            socket = f"{(self.protocol or '').upper()} socket".replace("UNIX", "Unix").lstrip()
            if self.peer:
                return f"{socket} to {self.peer}"
            return f"{socket} on {self.local}" if self.local else socket
        return self.path or ("unknown object" if self.kind == "unknown" else self.kind)

    def learn(self, other: "OpenFile") -> None:
        """Fill in what this lacks from another sighting of the same object."""
        if self.kind == "unknown":
            self.kind = other.kind
        if other.kind != self.kind:
            return
        self.deleted = self.deleted or other.deleted
        for name in ("path", "mode", "inode", "protocol", "local", "peer", "state"):
            if getattr(self, name) is None:
                setattr(self, name, getattr(other, name))


_TYPED = re.compile(r"([\w/-]+):\[(.*)\]", re.DOTALL)
_DEVICE = re.compile(r"<(?:char|block) \d+:\d+>$")
_INODE = re.compile(r"[0-9]{1,20}(?=$|->|,)")


def parse_target(text: str) -> OpenFile:
    """Read a link in /proc/PID/fd, or the same as strace's -y and -yy enrich it."""
    if text.startswith("/"):
        path = _DEVICE.sub("", text)
        kept = path.removesuffix("(deleted)")
        return OpenFile(kind="file", path=kept.rstrip(" "), deleted=kept != path)
    typed = _TYPED.fullmatch(text)
    if not typed or typed[1] in ("anon_inode", "signalfd", "eventfd"):
        return OpenFile(kind="other", path=text)
    family, detail = typed[1].lower(), typed[2]
    number = _INODE.match(detail)
    inode = int(number[0]) if number else None
    if family == "pipe":
        return OpenFile(kind="pipe", inode=inode)
    if family.startswith("unix"):
        _, quote, name = detail.partition('"')
        name = f"@{name}" if ',@"' in detail else name  # an abstract socket
        bound = Endpoint(name.removesuffix('"')) if quote else None
        return OpenFile(kind="socket", protocol="unix", inode=inode, local=bound)
    local, _, peer = detail.partition("->")
    return OpenFile(
        kind="socket",
        protocol=None if family == "socket" else family.removesuffix("v6"),
        inode=inode,
        local=Endpoint.parse(local) if family != "netlink" else None,
        peer=Endpoint.parse(peer),
    )


_LOG_PATH = re.compile(r"(?:^|[/_.-])logs?(?:$|[/_.-])|[a-z]Log(?:$|\.)|\.(?:out|err)$")


def is_log_path(path: str | None) -> bool:
    return bool(path and _LOG_PATH.search(path) and not path.startswith(("/dev/", "/proc/")))
