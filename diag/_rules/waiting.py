"""What a blocking call waits for, in words, and whether healthy programs wait like that."""

from enum import IntEnum
from typing import NamedTuple

from diag._model.calls import (
    ACCEPTS,
    CHILD_WAITS,
    EPOLLS,
    FUTEXES,
    OPENS,
    PATH_CALLS,
    POLLS,
    READS,
    SELECTS,
    SLEEPS,
    SYNCS,
    WRITES,
    Call,
)
from diag._model.files import STREAMS, OpenFile
from diag._model.phrases import fd_in_words, made_by, series, who
from diag._rules.cause import Quote, subject_of
from diag._rules.clue import Clue, Sign
from diag._rules.connection_stalls import Stall
from diag._rules.stuck_calls import waits_for_a_lock
from diag._state.state import State
from diag._state.trackers.listings import Listings
from diag._state.trackers.waits import Wait

_TIMERS = SLEEPS | {"restart_syscall", "rt_sigtimedwait"}
_QUEUES = {"semop", "semtimedop", "msgrcv", "mq_timedreceive", "io_getevents", "io_uring_enter"}


class Oddness(IntEnum):
    IDLE = 0  # it is how daemons wait for work
    UNSURE = 1  # some wait for work like this, and others hang like this
    ODD = 2  # it should be over at once


class Waiting(NamedTuple):
    what: str  # follows "waiting for"
    oddness: Oddness


FOR_A_LOCK = Waiting("a lock that another thread holds", Oddness.ODD)
IN_THE_KERNEL = Waiting("the kernel", Oddness.UNSURE)  # in a call that seldom blocks


def waiting_in(state: State, wait: Wait) -> Waiting:
    """What the longest call of a wait was waiting for."""
    call, process, held = wait.longest, wait.task.process, wait.descriptor
    file = state[Listings].file(process, held)
    place = _place(held.fd, file) if held else None
    ways = set().union(*call.awaited.values())
    if "OUT" in ways and "IN" not in ways:
        place = place or f"fd {series(call.awaited, last='or')}"
        return Waiting(f"{place} to connect, or to take more data", Oddness.ODD)
    if not held or file.state == "LISTEN" or call.name not in READS | POLLS | SELECTS:
        return waiting_by_name(call, place)
    if not (wait.before and wait.before.name in WRITES):
        return Waiting(f"data from {place}", Oddness.UNSURE)
    stall = Stall(process, held, file, call, wait.before, wait.seconds, wait.timeouts)
    is_due = file.protocol == "tcp" and stall.is_outgoing
    return Waiting(f"an answer on {place}", Oddness.ODD if is_due else Oddness.UNSURE)


def waiting_by_name(call: Call, place: str | None = None) -> Waiting:
    """What a call waits for, as far as the call alone tells."""
    name, place = call.name, place or _place(call.fd, OpenFile())
    if name in ACCEPTS:
        return Waiting("a connection", Oddness.IDLE)
    if name in EPOLLS or call.awaited:
        return Waiting("events", Oddness.IDLE)
    if name in _TIMERS | POLLS | SELECTS:
        return Waiting("a timer or a signal", Oddness.IDLE)
    if waits_for_a_lock(call) and "BITSET" not in call.args:  # a condition can have that value too
        return FOR_A_LOCK
    if name in FUTEXES:
        return Waiting("another thread to wake it", Oddness.UNSURE)
    if name in CHILD_WAITS:
        pid = call.awaited_child
        return Waiting(f"its child {pid} to end" if pid else "a child to end", Oddness.UNSURE)
    if name == "connect":
        return Waiting(f"{call.address or 'a peer'} to take the connection", Oddness.ODD)
    if name == "flock" or call.has_flag("SETLKW"):
        return Waiting(f"a lock on {place}", Oddness.UNSURE)
    if name in PATH_CALLS:
        may_be_a_fifo = name in OPENS and not call.has_flag("O_DIRECTORY")
        oddness = Oddness.UNSURE if may_be_a_fifo else Oddness.ODD
        return Waiting(f"the file system that holds {call.path or 'a path'}", oddness)
    if name in SYNCS:
        return Waiting(f"storage to write out {place}", Oddness.UNSURE)
    if name in WRITES:
        return Waiting(f"{place} to take more data", Oddness.UNSURE)
    if name in READS:
        return Waiting(f"data from {place}", Oddness.UNSURE)
    if name == "ioctl":
        return Waiting(f"the driver behind {place}", Oddness.UNSURE)
    return Waiting("a queue or a semaphore", Oddness.UNSURE) if name in _QUEUES else IN_THE_KERNEL


def clue_of(state: State, wait: Wait, kind: str, does: str, evidence: list[Quote]) -> Clue:
    """A lead on a wait. Its key and its subject say what the wait is on."""
    call, process, held = wait.longest, wait.task.process, wait.descriptor
    file = state[Listings].file(process, held)
    path, peer = call.path or file.path, call.address or file.peer
    subject = subject_of(state, process, fd=held.fd if held else None, endpoint=peer, path=path)
    return Clue(
        key=f"{kind}:{call.name}:{path or peer or ''}".rstrip(":"),
        summary=" ".join([who(subject), does, *made_by(call, "The call")]),
        evidence=evidence,
        signs=Sign.NONE,
        count=wait.calls.count,
        subject=subject,
    )


def _place(fd: int, file: OpenFile) -> str:
    return STREAMS[fd] if file.kind == "unknown" and fd in STREAMS else fd_in_words(fd, file)
