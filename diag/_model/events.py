"""What a trace holds besides finished system calls."""

from dataclasses import dataclass, field
from typing import Literal

from diag._model.calls import Call
from diag._model.source import Source

UNTRACED = "none"  # the back end of a daemon that was only looked at
SIDE_EFFECT = "diag's strace may have ended"  # begins the note on such harm
STOPPING_SIGNALS = frozenset({"SIGSTOP", "SIGTSTP", "SIGTTIN", "SIGTTOU"})
SHUTDOWN_SIGNALS = frozenset({"SIGTERM", "SIGINT", "SIGQUIT"})
# A daemon that detaches or hands over leaves a child that is a little older than its own end.
HANDOVER = 5.0  # seconds


@dataclass(slots=True, eq=False)
class Unfinished:
    """A call still in progress when the trace ended, or when a live source last looked.

    Its `duration` is how long it had lasted by then, where that is known.
    """

    call: Call


@dataclass(slots=True, eq=False)
class Forking:
    """A fork or clone has begun. Its child's calls may come before its result."""

    call: Call


@dataclass(slots=True, eq=False)
class _TaskLine:
    source: Source
    line: int
    tid: int
    time: float | None
    text: str


@dataclass(slots=True, eq=False)
class Signal(_TaskLine):
    name: str  # "SIGSEGV"
    info: dict[str, str] = field(default_factory=dict)  # si_code, si_pid, si_status, si_addr, ...
    stopped: bool = False  # it stopped the process


@dataclass(slots=True, eq=False)
class Exit(_TaskLine):
    """A task ended. With neither status nor signal, it is only no longer followed."""

    status: int | None = None
    signal: str | None = None


@dataclass(slots=True, eq=False)
class Gap:
    """Calls are missing here."""

    source: Source
    reason: Literal["elision", "sampling", "lost"]


@dataclass(slots=True, eq=False)
class ResetSummaries:
    """What came before only sets the scene: tasks and descriptors stay, summaries go."""


@dataclass(slots=True, eq=False)
class LibraryCall(_TaskLine):
    """A line of ltrace."""

    name: str
    args: str
    duration: float | None = None


@dataclass(slots=True, eq=False)
class CallTotal:
    """A row of a -c table, or the kernel's own count so far.

    A table's rows add up, and count only if their trace has no calls. The kernel's are `exact`:
    each replaces the last of its name, and the calls that were sampled are not added.
    """

    source: Source
    line: int
    text: str
    name: str
    calls: int
    errors: int = 0
    seconds: float = 0.0
    library: bool = False
    exact: bool = False
    time: float | None = None


@dataclass(slots=True, eq=False, kw_only=True)
class CaptureInfo:
    """How a live capture has gone so far. A later one replaces an earlier one in its place."""

    backend: str
    pid: int
    process: str
    host: str
    seconds: float = 0.0
    lost: int = 0  # events that a full buffer dropped
    sampled_out: int = 0  # calls that were counted but not recorded
    has_log: bool = False  # the daemon's log was found, whether or not it has recent lines
    place: int = 0  # among the daemons that are traced together
    loader: str | None = None  # of the probe: precompiled, or bcc and its version


@dataclass(slots=True, eq=False)
class Remark:
    """Something that a source wants said in the report's notes."""

    text: str
    is_side_effect: bool = False  # it tells of harm that tracing did
    is_doubt: bool = False  # it tells of something unseen, so the verdict cannot be clear
