"""A process's descriptors, and what became of the closed ones."""

import re
from dataclasses import dataclass, field, replace
from itertools import islice

from diag._model import notation
from diag._model.calls import ACCEPTS, FOLLOWED_OPENINGS, OPENS, Call
from diag._model.files import OpenFile
from diag._model.snapshots import DescriptorRow

LOG = "log"  # the role of a file that takes log lines
CONNECTING = "connecting"  # the roles of an outgoing socket
UNANSWERED = "unanswered"  # connected, and nothing read from it yet
PASSING_ROLES = (CONNECTING, UNANSWERED)
# Copying a huge table at every fork would be quadratic. The rest become of unknown origin.
MOST_INHERITED = 512


@dataclass(slots=True, eq=False)
class Descriptor:
    fd: int
    opened: Call | None  # None if its origin was not seen
    last: Call | None = None  # its latest successful use
    role: str | None = None  # set by a tracker that wants to see its reads and writes
    listed: DescriptorRow | None = None  # from a live listing
    close_on_exec: bool = False
    _file: OpenFile | None = None
    examined: bool = False  # for being a log

    @property
    def known(self) -> OpenFile:
        """What the calls have shown. Trackers write what they learn into it."""
        if self._file is None:
            self._file = replace(self.listed.file) if self.listed else _opened_by(self.opened)
        return self._file

    @property
    def file(self) -> OpenFile:
        """`known`, brought up to date with what -y last said."""
        file, last = self.known, self.last
        if last and last.fd == self.fd and (shown := notation.decoration(last.args)):
            file.learn(shown)
        return file

    def duplicate(self, fd: int, call: Call) -> "Descriptor":
        cloexec = "CLOEXEC" in call.args
        return Descriptor(fd, call, None, self.role, None, cloexec, self.file)


def _opened_by(call: Call | None) -> OpenFile:
    if call is None:
        return OpenFile()
    shown = notation.decoration(call.outcome)
    if call.name in OPENS:
        writes = call.name == "creat" or call.has_flag("O_WRONLY")
        mode = "rw" if call.has_flag("O_RDWR") else "w" if writes else "r"
        path = shown.path if shown and shown.path else call.path
        return OpenFile(kind="file", path=path, mode=mode)
    if call.name in ACCEPTS:
        file = OpenFile(kind="socket", peer=call.address)
        file.protocol = "tcp" if file.peer and file.peer.port else None
    elif call.name in ("socket", "socketpair"):
        file = OpenFile(kind="socket", protocol=_protocol(call.args))
    else:
        file = OpenFile(kind="pipe") if "pipe" in call.name else OpenFile(kind="other")
        file.path = call.name if file.kind == "other" else None
    if shown:
        file.learn(shown)
    return file


def _protocol(arguments: str) -> str | None:
    if "F_INET" in arguments:
        return "tcp" if "STREAM" in arguments else "udp" if "DGRAM" in arguments else "raw"
    if "F_NETLINK" in arguments:
        return "netlink"
    return "unix" if re.search("F_(UNIX|LOCAL|FILE)", arguments) else None


@dataclass(slots=True, eq=False)
class Closure:
    descriptor: Descriptor
    call: Call
    earlier: Call | None = None  # the close of this number before


@dataclass(slots=True, eq=False)
class Table:
    """A number in neither `open` nor `closed` is simply unknown."""

    open: dict[int, Descriptor] = field(default_factory=dict)
    closed: dict[int, Closure] = field(default_factory=dict)  # each number's latest
    closed_logs: dict[int, Closure] = field(default_factory=dict)  # until it is a log again
    # Numbers that were opened anew while still held: another thread's close is under way.
    displaced: dict[int, Descriptor] = field(default_factory=dict)

    @property
    def seen(self) -> list[Descriptor]:
        """The open descriptors, and the last that each closed number stood for."""
        return [*self.open.values(), *(closure.descriptor for closure in self.closed.values())]

    def inherited(self) -> "Table":
        if len(self.open) <= MOST_INHERITED:
            return Table(self.open.copy())
        return Table(dict(islice(self.open.items(), MOST_INHERITED)))

    def after_exec(self) -> "Table":
        return Table(
            {
                fd: descriptor
                for fd, descriptor in self.open.items()
                if not descriptor.close_on_exec
                and not (descriptor.opened and "CLOEXEC" in descriptor.opened.args)
            }
        )

    def after_gap(self, *, closes_are_seen: bool) -> None:
        """Keep only what can be trusted to have outlived the missing calls.

        The probe records the close of any file or socket whose opening it recorded.
        """
        self.closed.clear()
        self.displaced.clear()
        for fd, held in list(self.open.items()):
            if held.role == LOG:
                continue
            is_followed = held.opened and held.opened.name in FOLLOWED_OPENINGS
            if held.listed or (closes_are_seen and is_followed):
                held.last = None
                held.role = None if held.role in PASSING_ROLES else held.role
            else:
                del self.open[fd]
