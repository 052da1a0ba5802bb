"""What diag and the probe agree on: constants, which are compiled into it, and structures."""

import ctypes as c
import struct
from enum import IntEnum, IntFlag

from diag._live.ebpf.source import ProbeSource
from diag._live.syscalls import syscall_named
from diag._live.syscalls.architecture import Architecture
from diag._live.syscalls.copies import Copy, From, Measure
from diag._model.calls import (
    DUPS,
    EXECS,
    FOLLOWED_OPENINGS,
    FORKS,
    MULTIPLEXERS,
    OPENS,
    WRITES,
)

MOST_NUMBERS = 512
MOST_TASKS = 16384
UNNAMED = 1 << 22  # added to the id of a task that diag's /proc does not show; no PID is as high
HOOKS = (
    # Exits first and entries last, so that no task is added that could leave unnoticed.
    "sched_process_exit",
    "sched_process_fork",
    "sched_wait_task",
    "signal_generate",
    "signal_deliver",
    "sys_exit",
    "sys_enter",
)
MAPS = ("settings", "shared", "tasks", "seeds", "programs", "plans", "known", "counts", "events")


class Event(IntEnum):
    CALL = 0
    STACK = 1  # of the same thread's next CALL
    FORK = 2
    BORN = 3
    ENDING = 4  # exit or exit_group, which do not return
    EXIT = 5
    LEFT = 6
    SIGNAL = 7


class Gap(IntEnum):
    SAMPLING = 1
    LOST = 2


class Left(IntEnum):
    FOREIGN = 1
    FOR_32_BIT = 2


class Trait(IntFlag):
    EARLY = 1 << 0
    CREATES = 1 << 1  # returns a descriptor
    OPENS = 1 << 2
    CLOSES = 1 << 3
    REPLACES = 1 << 4
    WRITES = 1 << 5
    EXECUTES = 1 << 6
    FORKS = 1 << 7
    ENDS = 1 << 8
    RARE = 1 << 9  # kept between bursts
    TELLING = 1 << 10  # its stack is worth sampling
    BULKY = 1 << 11  # may list many descriptors


_ALSO_TELLING = {"close", "connect", "pipe", "pipe2", "socketpair", "sendmmsg"}
_CALLS_WITH = {
    Trait.CREATES: FOLLOWED_OPENINGS,
    Trait.OPENS: OPENS,
    Trait.CLOSES: {"close"},
    Trait.REPLACES: DUPS,
    Trait.WRITES: WRITES,
    Trait.EXECUTES: EXECS,
    Trait.FORKS: FORKS,
    Trait.ENDS: {"exit", "exit_group"},
    Trait.RARE: {"close_range", "exit_group", "bind", "listen"},
    Trait.TELLING: FOLLOWED_OPENINGS | _ALSO_TELLING,
    Trait.BULKY: MULTIPLEXERS,
}

# time, began, result, tid, pid, kind, number, the two sizes, gap, six arguments
HEAD = struct.Struct("=QQqIIHHHHI4x6Q16x")
DAEMON_AT = 44  # where an event has the number of its daemon
LINEAGE = struct.Struct("=III")  # the number of its daemon, that one's pid, in a script
TASK = struct.Struct("=QIII")  # begins with: when its call began, tid, pid, its daemon
DESCRIPTOR = struct.Struct("=II")


class Settings(c.Structure):
    _fields_ = (
        ("attached", c.c_uint64),
        ("bytes_allowed", c.c_uint64),
        ("namespace", c.c_uint64 * 2),
        ("own_namespace", c.c_uint64 * 2),
        ("own_tid", c.c_uint32),
        ("follow_all", c.c_uint32),
        ("dormant", c.c_uint32),
        ("stacks", c.c_uint32),
        ("adopting", c.c_uint32),
        ("introduced_tid", c.c_uint32),
        ("introduced_pid", c.c_uint32),
    )


class Shared(c.Structure):
    """The first fields of the probe's struct shared."""

    _fields_ = tuple((name, c.c_uint64) for name in ("lost", "unfollowed", "sampled", "bytes_sent"))


def plan_of(name: str) -> bytes:
    """What the probe is to do with a call: its struct plan."""
    syscall = syscall_named(name)
    traits = sum(trait for trait, calls in _CALLS_WITH.items() if name in calls)
    plan = struct.pack("=Q", traits | Trait.EARLY if syscall.has_early_copy else traits)
    for index, copy in [*syscall.copies, (0, Copy()), (0, Copy())][:2]:
        plan += struct.pack("=4B2H", copy.source, index, copy.measure, index + 1, *copy[2:])
    return plan


def source(architecture: Architecture, *, has_ring: bool, in_container: bool) -> ProbeSource:
    variant = {"HAS_RING": int(has_ring), "IN_CONTAINER": int(in_container)}
    return ProbeSource("calls.c", _definitions(architecture) | variant)


def _definitions(architecture: Architecture) -> dict[str, int]:
    kinds = (Event, Gap, Left, Trait, From, Measure)
    return {
        **{
            f"{kind.__name__.upper()}_{name}": int(value)
            for kind in kinds
            for name, value in kind.__members__.items()
        },
        **{f"REGISTER_ARG{n}": word for n, word in enumerate(architecture.arguments)},
        "REGISTER_WORDS": architecture.words,
        "REGISTER_NUMBER": architecture.number,
        "REGISTER_SP": architecture.stack_pointer,
        "REGISTER_MODE": architecture.mode,
        "MODE_MASK": architecture.mode_mask,
        "MODE_32_BIT": architecture.mode_32_bit,
        "MOST_NUMBERS": MOST_NUMBERS,
        "MOST_TASKS": MOST_TASKS,
        "UNNAMED": UNNAMED,
    }
