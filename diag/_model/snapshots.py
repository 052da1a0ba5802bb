"""The state of processes at one moment: from /proc when live, or from a listing."""

from dataclasses import dataclass, field

from diag._model.calls import Call, Frame
from diag._model.files import OpenFile
from diag._model.source import Source


@dataclass(slots=True, eq=False, kw_only=True)
class Row:
    source: Source
    line: int
    text: str
    time: float | None = None


@dataclass(slots=True, eq=False, kw_only=True)
class DescriptorRow(Row):
    fd: int
    file: OpenFile
    size: int | None = None
    lock: str | None = None  # lsof's letter: W, w, R, r


@dataclass(slots=True, eq=False, kw_only=True)
class DescriptorListing:
    """One process's descriptors. Only a live source's is known to be true at its place."""

    source: Source
    pid: int | None
    command: str | None
    rows: list[DescriptorRow]
    complete: bool  # not filtered or cut, so that what is absent was not open
    time: float | None = None
    libraries: list[str] = field(default_factory=list)


@dataclass(slots=True, eq=False, kw_only=True)
class ProcessInfo(Row):
    """From /proc/PID/status or ps."""

    pid: int
    name: str | None = None
    state: str | None = None  # R, S, D, T, t, Z
    parent: int | None = None
    user: str | None = None
    command: tuple[str, ...] = ()
    threads: int | None = None
    tids: tuple[int, ...] = ()
    cpu: float | None = None  # share of one core
    started: float | None = None  # epoch
    age: float | None = None  # seconds, where ps gives that and no start
    seccomp: bool | None = None  # whether a filter is in force
    unit: str | None = None  # the systemd service that it runs in, without ".service"
    tracer: int | None = None  # the pid of its debugger or strace
    freezer: str | None = None  # if its control group is frozen, the file that thaws it


@dataclass(slots=True, eq=False, kw_only=True)
class ThreadInfo(Row):
    """From /proc/PID/{stat,syscall,wchan,stack}, or a debugger's backtrace."""

    pid: int | None
    tid: int | None
    state: str | None = None
    wchan: str | None = None
    call: Call | None = None  # the one it is in
    kernel_stack: tuple[str, ...] = ()  # innermost first
    user_stack: tuple[Frame, ...] = ()
    cpu_seconds: float | None = None  # user and system, since it started
    switches: int | None = None  # context switches since it started
    busy_seconds: float | None = None  # how long it has lately been computing
    asleep_seconds: float | None = None  # how long it is known not to have woken


@dataclass(slots=True, eq=False, kw_only=True)
class WaitLink(Row):
    """A blocked thread, and the process that could let it go on. Read live."""

    pid: int
    tid: int
    kind: str  # "mutex", "thread", "lock", "pipe", "slow-pipe", "socket" or "child"
    on: str  # what it waits for, in words
    holder: int | None  # None if nobody has it
    holder_tid: int | None = None


@dataclass(slots=True, eq=False, kw_only=True)
class GroupLimit(Row):
    """A limit of a process's control group, or of one above it, and how much of it is used."""

    pid: int
    name: str  # "pids.max"
    group: str
    most: int
    used: int


@dataclass(slots=True, eq=False, kw_only=True)
class Limit(Row):
    pid: int | None
    name: str  # as /proc/PID/limits has it, after "Max ": "open files", "processes"
    soft: int | None  # None for unlimited
    hard: int | None


@dataclass(slots=True, eq=False, kw_only=True)
class FileLock(Row):
    pid: int | None
    kind: str  # POSIX, FLOCK, OFDLCK
    device: str
    inode: int
    waiting: bool


@dataclass(slots=True, eq=False, kw_only=True)
class SocketRow(Row):
    """From ss, netstat or /proc/net."""

    file: OpenFile
    unread: int = 0  # Recv-Q: on a listener, connections not yet accepted
    unsent: int = 0  # Send-Q: on a listener, the backlog
    pid: int | None = None
    process: str | None = None
    fd: int | None = None
    peer_inode: int | None = None
    dropped: int | None = None  # datagrams that did not fit in its buffer


@dataclass(slots=True, eq=False, kw_only=True)
class Mount(Row):
    """From df or /proc/mounts."""

    path: str
    device: str
    type: str | None = None
    full: bool = False
    state: str | None = None  # if it was asked and failed: the errno's name, or "silent"


@dataclass(slots=True, eq=False, kw_only=True)
class Statistic(Row):
    """A figure from a scheduler's statistics."""

    section: str  # "main", "rpc by type", "rpc by user"
    name: str
    value: float


@dataclass(slots=True, eq=False, kw_only=True)
class Node(Row):
    """What a scheduler's command says of a node, or of several that are alike."""

    scheduler: str  # the name of its family of profiles, in lower case
    name: str  # a node set; empty if the excerpt leaves it out
    states: tuple[str, ...] = ()  # the scheduler's own words, in lower case
    is_free: bool = False  # it could start a job
    reason: str | None = None  # why it is out of service
    user: str | None = None  # who gave the reason
    since: float | None = None  # when, as an epoch time
    address: str | None = None  # the name or address at which the scheduler looks for it
    port: int | None = None

    @property
    def state(self) -> str:
        return "+".join(self.states)


@dataclass(slots=True, eq=False, kw_only=True)
class Job(Row):
    """What a scheduler's command says of a job."""

    scheduler: str
    id: str
    state: str | None = None  # "waiting", "held", "running", "ending" or "ended"
    nodes: str | None = None  # a node set
    reason: str | None = None  # why it waits or failed
    queue: str | None = None
    user: str | None = None
    has_failed: bool = False
    other_nodes: str | None = None  # a node set: those that it asks for, or was last sent to
    end_time: float | None = None  # when it ended or is due to


@dataclass(slots=True, eq=False, kw_only=True)
class Setting(Row):
    """A line of a configuration file. In a hosts file the name is the address."""

    format: str  # "resolv", "hosts", "nsswitch", or a scheduler's name in lower case
    name: str
    value: str


@dataclass(slots=True, eq=False, kw_only=True)
class ConfigFile(Row):
    """A daemon's configuration file as a whole, read live."""

    path: str
    digest: str
    modified: float
    loaded: float | None = None  # when the daemon last read it

    @property
    def is_newer_than_loaded(self) -> bool:
        return bool(self.loaded and self.modified > self.loaded)


@dataclass(slots=True, eq=False, kw_only=True)
class CpuSamples(Row):
    """How often a thread was found running in one function."""

    tid: int
    frame: Frame
    count: int
