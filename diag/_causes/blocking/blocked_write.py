"""Blocked writing to a pipe, terminal or syslog that nobody drains.

A pipe or socket holds only so much. Once its reader stops reading, the next write sleeps, and so
does every thread that waits for the writer's locks.
"""

import re
from collections.abc import Iterator

from diag._model.calls import READS, WRITES, Call
from diag._model.files import STREAMS, OpenFile
from diag._model.phrases import duration
from diag._model.source import seconds_between
from diag._rules.cause import CONFIRMED, LIKELY, POSSIBLE, Cause, Fault, Quote, subject_of
from diag._rules.effects import CRASHES, STALLS, Effect, Level
from diag._rules.stuck_calls import LONG, Pending, other_party, pasted_threads, pending_calls
from diag._state.state import State
from diag._state.trackers.listings import Listings
from diag._state.trackers.wait_chains import WaitChains
from diag._state.trackers.waits import Waits

SYSLOG, PIPE, TERMINAL = "the syslog socket", "a pipe", "a terminal"
_IN_KERNEL = {PIPE: "pipe_write", TERMINAL: "tty_write"}
_UNKNOWN = "What the descriptor is cannot be told: record with strace -yy."
_NO_READER = "Nothing is draining it."
_READER_GONE = ("EPIPE", "ECONNRESET", "ECONNREFUSED", "ENOTCONN", "EIO")
_FIND_READER = "Find why the reader hung: the failure is only how the wait ended."
USUAL = 3  # times as long as an earlier write that was drained
_FIXES = {
    SYSLOG: "Check where the log daemon (rsyslog or journald) forwards to. If it is stuck, restart "
    "it, which can lose the messages that it has queued.",
    TERMINAL: "Resume the terminal (Ctrl-Q) or its session, and log to a file in future.",
}


def detect(state: State) -> Iterator[Fault]:
    writes = [each for each in pending_calls(state) if each.call.name in WRITES]
    for write in writes:
        is_hinted = write.ends_input and _sink(write.call, write.file) == SYSLOG
        if (write.is_stuck or is_hinted) and not _is_drained(state, write):
            yield from _blocked(state, write)
    yield from _ended(state)
    if not any(write.is_stuck for write in writes):
        yield from _from_stacks(state)


def _sink(call: Call, file: OpenFile, kernel: str = "") -> str | None:
    """What is being written to, if it is something that another process must drain."""
    if in_kernel := [sink for sink, function in _IN_KERNEL.items() if function in kernel]:
        return in_kernel[0]
    peer = str(file.peer or call.address or "")
    if file.kind in ("socket", "unknown") and file.protocol in ("unix", None):
        if re.search(r"/dev[/-]log$|/journal/", peer) or re.match(rb"<\d{1,3}>", call.data):
            return SYSLOG
        return STREAMS.get(call.fd) if call.fd else None
    if re.match(r"/dev/(pts|tty|console|ptmx)", file.path or ""):
        return TERMINAL
    return PIPE if file.kind == "pipe" else None


def _blocked(state: State, write: Pending) -> Iterator[Fault]:
    call, subject = write.call, write.subject(state)
    sink = _sink(call, write.file, write.kernel)
    unknown = sink is None and write.file.kind == "unknown" and call.name.startswith("write")
    if sink is None and not unknown:
        return
    reader, proof = _reader(state, write)
    place = f"fd {call.fd}" + (f" ({subject.path})" if subject.path else "")
    blame = f"Its reader is {other_party(state, reader, call.tid)}." if reader else _NO_READER
    yield Fault(
        key_suffix=subject.path or ("syslog" if sink == SYSLOG else f"fd{call.fd}"),
        does=f"is blocked writing to {f'{sink}, ' if sink else ''}{place}. {blame}",
        confidence=POSSIBLE if unknown else CONFIRMED if reader else write.confidence,
        evidence=[*write.quotes(), *proof],
        subject=subject,
        details=[_UNKNOWN] if unknown else [],
        fix=[_FIXES[sink]] if sink in _FIXES else [],
        values={"reader": reader},
    )


def _reader(state: State, write: Pending) -> tuple[int | None, list[Quote]]:
    if write.link:
        return write.link.holder, [Quote(write.link, "the other end")]
    if write.file.kind == "pipe" and write.file.inode:
        for listing in state[Listings].current:
            for row in listing.rows:
                file = row.file
                if (file.kind, file.inode, file.mode) == ("pipe", write.file.inode, "r"):
                    return listing.pid, [Quote(row, "the other end")]
    return state[WaitChains].peer_of(write.pid or 0, write.call.fd), []


def _is_drained(state: State, write: Pending) -> bool:
    """Whether this is only a pipeline's back pressure: the reader is slow, but it reads."""
    call = write.call
    if write.link and write.link.kind == "slow-pipe":
        return True
    for wait in state[Waits].slow.values():
        earlier = wait.longest
        same = (wait.task.process, earlier.name, earlier.fd) == (write.process, call.name, call.fd)
        if same and not earlier.error and (write.seconds or 0) < USUAL * (earlier.duration or 0):
            return True
    if write.file.kind != "pipe" or not write.file.inode:
        return False
    return any(
        read.name in READS and (seconds_between(call, read) or 0) > (write.seconds or 0) / 2
        for process in write.process.trace.processes
        for other in process.table.open.values()
        if (read := other.last) and other.file.inode == write.file.inode
    )


def _ended(state: State) -> Iterator[Fault]:
    """Writes that were blocked for long: any to syslog, and others that then failed."""
    for wait in state[Waits].slow.values():
        call, process, seconds = wait.longest, wait.task.process, wait.longest.duration or 0
        if call.name not in WRITES or seconds < LONG or not wait.descriptor:
            continue
        sink = _sink(call, state[Listings].file(process, wait.descriptor))
        has_failed = call.error in _READER_GONE
        if sink == SYSLOG or (sink and has_failed):
            reader = "the log daemon" if sink == SYSLOG else "its reader"
            yield Fault(
                key_suffix="syslog" if sink == SYSLOG else f"fd{call.fd}",
                does=f"was blocked for {duration(seconds)} writing to {sink}, fd {call.fd}: "
                f"{reader} was not draining it{', and then went away' if has_failed else ''}.",
                confidence=LIKELY,
                evidence=[Quote(call, f"took {duration(seconds)}")],
                subject=subject_of(state, process, fd=call.fd),
                fix=[_FIXES[SYSLOG] if sink == SYSLOG else _FIND_READER],
            )


def _from_stacks(state: State) -> Iterator[Fault]:
    for thread, kernel in pasted_threads(state):
        for sink, function in _IN_KERNEL.items():
            if function in kernel:
                yield Fault(
                    does=f"is waiting to write to {sink} that is full.",
                    confidence=POSSIBLE,
                    evidence=[Quote(thread, "in the kernel")],
                    subject=subject_of(state, thread),
                    details=["A stack is one moment: look again to see that it has not moved."],
                )


CAUSE = Cause(
    lookalike="A capture that ends in the middle of a write, or a pipeline with a slow reader.",
    confirm=(
        "ls -l /proc/{pid}/fd/{fd}",
        "grep '' /proc/{pid}/task/*/wchan",
        "ps -o pid,stat,wchan:20,cmd -p {reader}",
    ),
    fix=(
        "Resume the reader if it is stopped; the writer goes on as soon as it reads.",
        "Ending the reader loses what is in the pipe, and the writer may then die of SIGPIPE, so "
        "do that only if it cannot go on.",
        "Send the output to a file, and have a parent read from a child before it waits for it.",
    ),
    level=Level.HALTED,
    leads_to=(STALLS, CRASHES, Effect("deadlock"), Effect("broken-pipe-retry")),
)
