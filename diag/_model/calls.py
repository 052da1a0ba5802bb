"""A system call, whether it came from eBPF, strace or a mail."""

import errno
import re
from dataclasses import dataclass
from typing import NamedTuple

from diag._model import notation
from diag._model.files import Endpoint
from diag._model.source import Source


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


OPENS = _names("open openat openat2 creat")
ACCEPTS = _names("accept accept4")
DUPS = _names("dup dup2 dup3")
# The probe records the close of whatever one of these opened.
FOLLOWED_OPENINGS = OPENS | ACCEPTS | DUPS | {"socket"}
FORKS = _names("fork vfork clone clone3")
EXECS = _names("execve execveat")
CHILD_WAITS = _names("wait4 waitpid waitid")
READS = _names("read readv pread pread64 preadv preadv2 recv recvfrom recvmsg recvmmsg")
WRITES = _names("write writev pwrite pwrite64 pwritev pwritev2 send sendto sendmsg sendmmsg")
SYNCS = _names("fsync fdatasync sync_file_range syncfs sync msync")
FCNTLS = _names("fcntl fcntl64")
SELECTS = _names("select _newselect pselect6 pselect6_time64")
POLLS = _names("poll ppoll ppoll_time64")
EPOLLS = _names("epoll_wait epoll_pwait epoll_pwait2")
MULTIPLEXERS = SELECTS | POLLS | EPOLLS
SLEEPS = _names("nanosleep clock_nanosleep clock_nanosleep_time64 pause rt_sigsuspend")
FUTEXES = _names("futex futex_time64")
STATS = _names("stat stat64 lstat lstat64 newfstatat fstatat64 statx statfs statfs64")
PATH_CALLS = (
    OPENS
    | STATS
    | EXECS
    | _names("""access faccessat faccessat2 readlink readlinkat chdir mkdir mkdirat rmdir unlink
        unlinkat rename renameat renameat2 link linkat symlink symlinkat chmod fchmodat chown
        fchownat truncate mknod mknodat getxattr lgetxattr utimensat""")
)
# Calls whose first argument is a descriptor.
DESCRIPTOR_CALLS = (
    READS
    | WRITES
    | ACCEPTS
    | FCNTLS
    | EPOLLS
    | _names("""close dup dup2 dup3 connect bind listen shutdown getsockname getpeername getsockopt
        setsockopt fsync fdatasync sync_file_range syncfs flock ioctl lseek _llseek fstat fstat64
        fstatfs ftruncate ftruncate64 fallocate fchmod fchown getdents getdents64 sendfile
        sendfile64 epoll_ctl""")
)

_POLLED = re.compile(r"fd=(\d{1,9})(?:<[^{}]{0,300}?>)?, r?events=([^}]{0,300})\}")
_EPOLLED = re.compile(
    r"\{(?:events=)?([\w|/* ]+), (?:(?:data=)?\{u32=(\d{1,10})|data=(0x[\da-f]{1,16}|0))"
)
_SELECTED = re.compile(r"(in|out|except) \[([^\[\]]*)\]")
_FIRST_DECORATED = re.compile(rf"(?:\d+|AT_FDCWD){notation.DECORATION}")
_FD = re.compile(r"\d{1,9}")
_SOCKET_ERROR = re.compile(r"(?:SO_ERROR|0x4)(?: \*/)?, (?:optval=)?\[(\w{1,30})")
_POLL_BITS = {1: "IN", 2: "PRI", 4: "OUT", 8: "ERR", 0x10: "HUP", 0x20: "NVAL", 0x2000: "RDHUP"}
_TIMEOUT_ARGUMENT = {
    **dict.fromkeys(POLLS, 2),
    **dict.fromkeys(EPOLLS | FUTEXES, 3),
    **dict.fromkeys(SELECTS, 4),
    "nanosleep": 0,
    "clock_nanosleep": 2,
    "rt_sigtimedwait": 2,
    "semtimedop": 3,
}


class Frame(NamedTuple):
    """One level of a user-space stack. A stripped library gives only the offset."""

    library: str
    function: str | None
    offset: int


@dataclass(slots=True, eq=False)
class Call:
    """Arguments stay as text in strace's notation, and are decoded only when asked for."""

    source: Source
    line: int  # where it began
    tid: int  # 0 if the trace does not say
    time: float | None  # when it began
    name: str
    fd: int  # the first argument if that is a plain number, else -1
    args: str  # between the parentheses
    outcome: str  # after "= ", without the duration
    result: int | None  # -1 with any error; None if it never returned
    error: str | None  # "ENOENT", "ERESTARTSYS"
    duration: float | None
    resumed: int = 0  # the line of its second half, if it was split
    stack: tuple[Frame, ...] = ()  # innermost first

    @property
    def text(self) -> str:
        if not self.outcome:
            return f"{self.name}({self.args} <unfinished>"
        return f"{self.name}({self.args}) = {self.outcome}"

    def argument(self, index: int) -> str:
        arguments = notation.split_arguments(self.args)
        return arguments[index] if -len(arguments) <= index < len(arguments) else ""

    def number(self, index: int) -> int | None:
        return notation.number(self.argument(index))

    def has_flag(self, flag: str) -> bool:
        """Whether a constant appears outside the call's strings."""
        return flag in self.args and flag in re.sub(notation.STRING, "", self.args)

    @property
    def _after_descriptor(self) -> str:
        """The arguments after the first descriptor's decoration, which may hold quotes."""
        decorated = _FIRST_DECORATED.match(self.args)
        return self.args[decorated.end() :] if decorated else self.args

    @property
    def path(self) -> str | None:
        """The first path of a call in PATH_CALLS."""
        found = notation.strings(self._after_descriptor) if self.name in PATH_CALLS else ()
        return found[0].decode("utf-8", "replace") if found and found[0] else None

    @property
    def data(self) -> bytes:
        """The leading bytes that a read or write moved."""
        found = notation.strings(self._after_descriptor)
        if "msg" in self.name:  # the address comes first
            found = notation.strings(self.args.partition("msg_iov")[2])
        elif "v" in self.name.removeprefix("recv"):  # readv, writev: several buffers
            return b"".join(found)
        return found[0] if found else b""

    @property
    def address(self) -> Endpoint | None:
        return notation.address(self.args) if "sa_family=" in self.args else None

    @property
    def socket_error(self) -> str | None:
        """How a non-blocking connect ended, from getsockopt(SO_ERROR); "" if it succeeded."""
        found = _SOCKET_ERROR.search(self.args) if self.name == "getsockopt" else None
        if not found:
            return None
        code = notation.number(found[1])
        return found[1] if code is None else errno.errorcode.get(code & 0xFFFFFFFF, "")

    @property
    def timeout(self) -> float | None:
        """The seconds that a wait or sleep asked for; None for no limit, or for a deadline."""
        if self.name not in _TIMEOUT_ARGUMENT or "ABSTIME" in self.args or "BITSET" in self.args:
            return None
        text = self.argument(_TIMEOUT_ARGUMENT[self.name])
        if "{" in text:
            return notation.seconds(text, micro=self.name in ("select", "_newselect"))
        milliseconds = notation.number(text)
        in_milliseconds = self.name in ("poll", "epoll_wait", "epoll_pwait")
        if in_milliseconds and milliseconds is not None and 0 <= milliseconds < 2**31:
            return milliseconds / 1000
        return None

    @property
    def awaited(self) -> dict[int, set[str]]:
        """What poll or select waits for, by descriptor: "IN", "OUT", ..."""
        if self.name in POLLS:
            return _events(_POLLED.findall(self.args))
        if self.name not in SELECTS:
            return {}
        sets = notation.split_arguments(notation.undecorated(self.args))[1:4]
        pairs = zip(("IN", "OUT", "PRI"), sets, strict=False)
        return _events([(fd, way) for way, fds in pairs if "[" in fds for fd in _FD.findall(fds)])

    @property
    def awaited_child(self) -> int | None:
        """The pid that a wait for one child names."""
        pid = self.number(1 if self.name == "waitid" else 0) if self.name in CHILD_WAITS else None
        return pid if pid and pid > 0 else None

    @property
    def ready(self) -> dict[int, set[str]]:
        """What a wait reported. For epoll the key is the caller's tag, usually a descriptor."""
        if self.name in EPOLLS:
            found = _EPOLLED.findall(self.args)  # newer straces give only the whole 64 bits
            return _events([(low or str(int(tag, 16) % 2**32), on) for on, low, tag in found])
        if self.name in POLLS:
            return _events(_POLLED.findall(self.outcome))
        sets = _SELECTED.findall(notation.undecorated(self.outcome))
        ways = {"in": "IN", "out": "OUT", "except": "PRI"}
        return _events([(fd, ways[way]) for way, fds in sets for fd in _FD.findall(fds)])

    def began_before_return_of(self, other: "Call") -> bool:
        if self.source is other.source and not self.source.live:
            return self.line < (other.resumed or other.line)
        if self.time is None or other.time is None:
            return False
        return self.time <= other.time + (other.duration or 0)


def _events(pairs: list[tuple[str, str]]) -> dict[int, set[str]]:
    events: dict[int, set[str]] = {}
    for fd, flags in pairs:
        bits = notation.number(flags) or 0
        names = events.setdefault(int(fd), set())
        names.update(name for bit, name in _POLL_BITS.items() if bits & bit)
        names.update(flag.rpartition("POLL")[2] for flag in re.findall(r"[A-Z]{2,}", flags))
    return events
