"""The result. These records are public, and their fields are those of the JSON report.

scripts/schema.py makes diag/schema.json from them, with the comments as descriptions.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Annotated, TypeVar

Count = Annotated[int, {"minimum": 0}]


class Verdict(str, Enum):
    CLEAR = "clear"
    PROBLEM = "problem"
    INCONCLUSIVE = "inconclusive"

    @property
    def exit_status(self) -> int:
        return {Verdict.CLEAR: 0, Verdict.PROBLEM: 1, Verdict.INCONCLUSIVE: 3}[self]


class Confidence(str, Enum):
    POSSIBLE = "possible"
    LIKELY = "likely"
    CONFIRMED = "confirmed"

    @property
    def level(self) -> int:
        return list(Confidence).index(self)


class Severity(str, Enum):
    CRITICAL = "critical"  # A daemon or a node cannot do its job now.
    WARNING = "warning"  # It is degraded, or the fault is latent or has gone quiet.
    JOB = "job"  # One user's jobs fail, and the service is well.


@dataclass(frozen=True, kw_only=True)
class StackFrame:
    library: str
    function: str | None  # Null where symbols are stripped.
    offset: int  # In the library.


@dataclass(frozen=True, kw_only=True)
class Evidence:
    source: str
    line: Annotated[int | None, {"minimum": 1}]  # Null when live.
    text: str  # The line, with [hidden] in place of what could be secret.
    remark: str = ""  # What the line shows.
    time: float | None = None  # Seconds on the source's own clock.
    thread: int | None = None
    duration: float | None = None  # Of a call, in seconds.
    stack: tuple[StackFrame, ...] = ()  # Innermost first.


@dataclass(frozen=True, kw_only=True)
class Subject:
    """What a finding or a lead is about, as far as it is known."""

    process: str | None = None
    pid: int | None = None
    fd: int | None = None
    endpoint: str | None = None
    host: str | None = None  # From diag fleet, a node set if it stands for the nodes themselves.
    path: str | None = None
    hosts: str | None = None  # Every host concerned, as a node set; `host` is one of them.
    job: str | None = None  # Its id, as the scheduler spells it.


@dataclass(frozen=True, kw_only=True)
class Finding:
    id: Annotated[str, {"pattern": "^[a-z0-9]+(-[a-z0-9]+)*$"}]  # As diag explain lists them.
    key: str  # Unique here, and the same for the same fault in a later report.
    explained_by: str | None = None  # On a symptom, the key of its cause.
    subject: Subject  # In JSON, what is not known is left out.
    confidence: Confidence
    summary: str
    evidence: tuple[Evidence, ...]
    confirm: tuple[str, ...] = ()  # Shell commands.
    fix: tuple[str, ...] = ()
    details: tuple[str, ...] = ()  # Background, and what cannot be told.
    ongoing: bool = True  # False if it has gone quiet or is over.
    severity: Severity = Severity.CRITICAL


@dataclass(frozen=True, kw_only=True)
class Lead:
    """Something that is failing, and that no cause names."""

    key: str  # Unique here, and the same for the same failure in a later report.
    summary: str
    count: Count  # How often it was seen.
    evidence: tuple[Evidence, ...]
    subject: Subject = Subject()  # In JSON, what is not known is left out.


@dataclass(frozen=True, kw_only=True)
class CallCount:
    calls: Count
    errors: Count = 0
    seconds: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Capture:
    backend: str  # ebpf or strace; from diag check, none if nothing was traced.
    lost: Count  # Events that a full buffer dropped.
    sampled_out: Count = 0  # Calls that were counted but not recorded.
    host: str | None = None
    loader: str | None = None  # Of the eBPF probe: precompiled, or bcc and its version.


@dataclass(frozen=True, kw_only=True)
class Input:
    source: str  # As reached from the arguments.
    kinds: tuple[str, ...]  # What it was taken to be.
    lines: Count
    unread: Count  # Lines that were not understood.
    skipped: str | None = None  # Why it is not evidence.


@dataclass(frozen=True, kw_only=True)
class Cycle:
    """The sequence of calls that a thread repeated most."""

    thread: int  # 0 if the trace does not say.
    turns: Count
    calls: tuple[Evidence, ...]


@dataclass(frozen=True, kw_only=True)
class TimeSpent:
    """Time in slow calls on one file or peer."""

    on: str  # A file or peer.
    calls: Count
    seconds: float


@dataclass(frozen=True, kw_only=True)
class Configuration:
    """A configuration file of a live daemon, for comparing nodes."""

    path: str
    digest: str
    newer_than_loaded: bool


class NodeState(str, Enum):
    PROBLEM = "problem"
    UNREACHABLE = "unreachable"
    SLOW = "slow"
    UNPRIVILEGED = "unprivileged"
    GARBLED = "garbled"
    FAILED = "failed"
    INCONCLUSIVE = "inconclusive"
    CLEAR = "clear"


@dataclass(frozen=True, kw_only=True)
class NodeGroup:
    """Nodes of a fleet that gave the same answer."""

    nodes: str  # A node set.
    count: Count
    state: NodeState
    summary: str = ""
    findings: tuple[str, ...] = ()  # Keys.
    scheduler_state: str = ""  # What the scheduler says of them, where it was asked.


class DaemonState(str, Enum):
    RUNNING = "running"
    STOPPED = "stopped"  # By a signal, a debugger or a freezer.
    DEAD = "dead"


@dataclass(frozen=True, kw_only=True)
class Daemon:
    """A daemon that runs on the host, or should."""

    name: str
    state: DaemonState
    pid: int | None = None
    summary: str = ""


@dataclass(frozen=True, kw_only=True)
class ListedNodes:
    """Nodes of which the scheduler says the same."""

    nodes: str  # A node set.
    count: Count
    state: str  # In the scheduler's words.
    reason: str = ""


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    verdict: Verdict
    findings: tuple[Finding, ...] = ()  # Root causes by importance, each before its symptoms.
    notes: tuple[str, ...] = ()  # Harmless oddities, limits of the input, what to capture next.
    syscalls: Mapping[str, CallCount] = field(default_factory=dict)  # By name, as in the input.
    functions: Mapping[str, CallCount] = field(default_factory=dict)  # Library calls, from ltrace.
    capture: Capture | None = None  # Null when offline.
    process: str | None = None
    pid: int | None = None
    seconds: float | None = None  # The time observed.
    inputs: tuple[Input, ...] = ()
    cycle: Cycle | None = None
    time_spent: tuple[TimeSpent, ...] = ()  # Time in slow calls.
    configuration: tuple[Configuration, ...] = ()  # A live daemon's configuration files.
    nodes: tuple[NodeGroup, ...] = ()  # From diag fleet: the nodes that gave the same answer.
    leads: tuple[Lead, ...] = ()  # The most telling first.
    past: tuple[Finding, ...] = ()  # Causes from which the evidence shows recovery.
    not_running: bool = False  # From diag watch, fleet or check: a daemon is gone, on any node.
    daemons: tuple[Daemon, ...] = ()  # From diag check.
    listed_nodes: tuple[ListedNodes, ...] = ()  # From diag check: this node, and any that are out.
    addresses: tuple[str, ...] = ()  # From diag check: the host's own.
    job: str | None = None  # From diag check: the job that was asked about.


Entry = TypeVar("Entry", Finding, Lead)
