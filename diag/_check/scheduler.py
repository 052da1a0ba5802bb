"""What a scheduler's folder tells `diag check`, as the class SCHEDULER in its check.py."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar, NamedTuple, Protocol

from diag._check.host import Host
from diag._model.records import Record
from diag._model.snapshots import Node, Setting
from diag._readers.listings.context import Listing


class Door(NamedTuple):
    """Where a daemon should take connections."""

    daemon: str
    host: str
    address: str  # or a name for it
    port: int


class Expectation(NamedTuple):
    """A daemon that should run on this host."""

    name: str
    why: str  # a clause
    leads_to: str = ""  # the cause that others report while it is dead
    other_names: tuple[str, ...] = ()
    database_port: int | None = None  # a database may be behind a proxy, under any name


class Question(NamedTuple):
    """A read-only command. docs/check.md lists them all."""

    label: str  # what its output is called in evidence
    arguments: Sequence[str]  # for the program that is the label's first word
    reader: type[Listing]
    daemon: str = ""  # who answers, if that is not the controller


class Ask(Protocol):
    has_failed: bool  # a question got no answer, so no more are put

    def __call__(self, question: Question) -> list[Record]: ...


def because_of(row: Setting) -> str:
    """The clause that quotes the start of a setting."""
    return f"{row.source.name} has {row.name}={row.value.split()[0] if row.value else ''}"


def port_in(text: str | None, usual: int) -> int:
    """The number with which a setting begins."""
    found = re.match(r"[0-9]{1,5}", text or "")
    return int(found[0]) if found and int(found[0]) < 2**16 else usual


class Scheduler(ABC):
    NAME: ClassVar[str]  # that of its family of profiles, in lower case
    DAEMONS: ClassVar[tuple[str, ...]]  # checked whenever they run
    CONTROLLER: ClassVar[str]
    NODE_DAEMON: ClassVar[str]
    JOB_DAEMON: ClassVar[str]  # whose log tells of jobs
    FOLDERS: ClassVar[tuple[str, ...]] = ()  # where its commands may be, outside PATH
    VARIABLES: ClassVar[tuple[str, ...]] = ()  # prefixes of those that change what they print
    NOT_FOUND: ClassVar[str]  # a regular expression for their error on an unknown node or job

    def __init__(self, host: Host) -> None:
        self.host = host

    @abstractmethod
    def expectations(self) -> Iterator[Expectation]: ...

    @abstractmethod
    def own_nodes(self) -> list[str]:
        """The names under which this host is a node."""

    @abstractmethod
    def controllers(self) -> list[Door]: ...

    @abstractmethod
    def about_nodes(self, ask: Ask, nodes: Sequence[str]) -> Iterable[Record]:
        """The rows of these nodes, or of all if none is named. It may give more than that."""

    @abstractmethod
    def about_job(self, ask: Ask, job: str) -> Iterable[Record]: ...

    @abstractmethod
    def greeting(self, ask: Ask) -> Iterable[Record]:
        """The least that shows whether the controller answers a host that is not a node."""

    def about_daemons(self, ask: Ask) -> Iterable[Record]:
        """What else the daemons on this host can be asked."""
        return ()

    def doors(self, ask: Ask, nodes: Sequence[Node]) -> Iterable[Door]:
        """Where the controller looks for these nodes, if it is the one that calls."""
        return ()

    def enabled(self, daemon: str, *units: str) -> Iterator[Expectation]:
        """The daemon, if one of these services is enabled."""
        if unit := next(filter(self.host.is_enabled, units), None):
            yield Expectation(daemon, f"{unit}.service is enabled")
