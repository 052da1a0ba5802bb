"""Blocked on a file lock that another process holds.

The process sleeps in flock or fcntl(F_SETLKW) until the holder lets go. A daemon with one thread
answers nobody meanwhile.
"""

import re
from collections.abc import Iterator

from diag._daemons.advice import Step
from diag._model.calls import ACCEPTS, FCNTLS, MULTIPLEXERS, Call
from diag._model.phrases import duration
from diag._model.snapshots import DescriptorRow, FileLock
from diag._model.source import seconds_between
from diag._rules.cause import CONFIRMED, LIKELY, POSSIBLE, Cause, Fault, Quote, quoted, subject_of
from diag._rules.effects import STALLS, Effect, Level
from diag._rules.stuck_calls import Pending, other_party, pasted_threads, pending_calls
from diag._state.state import State
from diag._state.trackers.descriptors import descriptor_of
from diag._state.trackers.listings import Listings
from diag._state.trackers.wait_chains import WaitChains
from diag._state.trackers.waits import Waits

LONG_CONTENTION = 10.0  # seconds, for a wait that did end
_IN_KERNEL = re.compile(r"locks_lock_\w*wait|flock_lock_\w*wait|fcntl_setlk|do_lock_file_wait")


def _waits_for_a_file_lock(call: Call) -> bool:
    if call.name in FCNTLS:
        return "SETLKW" in call.args and "F_UNLCK" not in call.args
    return call.name == "flock" and not re.search("LOCK_(NB|UN)", call.args)


def detect(state: State) -> Iterator[Fault]:
    queued = [
        lock for lock in state[Listings].rows(FileLock) if lock.waiting and not lock.source.live
    ]
    pending = list(pending_calls(state))
    waiters = [
        each
        for each in pending
        if _waits_for_a_file_lock(each.call)
        and (
            each.is_stuck or each.ends_input or any(each.pid in (lock.pid, None) for lock in queued)
        )
        and not _is_taking_turns(state, each, pending)
        and not _changes_hands(state, each)
    ]
    yield from (_blocked(state, each, queued) for each in waiters)
    if not waiters:
        yield from _granted_late(state)
        yield from _interrupted(state)
        # /proc/locks covers the whole host: beside a trace, its other waiters are strangers.
        if not state.has_calls:
            yield from _listed(state, queued)


def _blocked(state: State, waiter: Pending, queued: list[FileLock]) -> Fault:
    subject, link = waiter.subject(state), waiter.link
    lock = next((lock for lock in queued if waiter.pid in (lock.pid, None)), None)
    if link:
        holder, proof = link.holder, [Quote(link, "the holder")]
    else:
        holder, proof = _holder(state, lock, lock.inode if lock else waiter.file.inode, waiter.pid)
    held = f", held by {other_party(state, holder, waiter.call.tid)}" if holder else ""
    target = subject.path or f"fd {waiter.call.fd}"
    return Fault(
        key_suffix=subject.path or "",
        does=f"is blocked waiting for a lock on {target}{held}.",
        confidence=CONFIRMED if holder else LIKELY if lock else waiter.confidence,
        evidence=[waiter.quotes()[0], *proof],
        subject=subject,
        details=[] if holder else ["The holder is not in this input; on NFS it may be remote."],
        values={"holder": holder},
    )


def _holder(
    state: State, waiting: FileLock | None, inode: int | None, waiter: int | None
) -> tuple[int | None, list[Quote]]:
    """Who has the lock, by /proc/locks or by lsof's lock letter."""
    proof = quoted(waiting, "the waiter")
    for lock in state[Listings].rows(FileLock):
        same_file = lock.inode == inode and (not waiting or lock.device == waiting.device)
        if same_file and not lock.waiting and (lock.pid or 0) > 0:
            return lock.pid, [*proof, Quote(lock, "the holder")]
    for pid, row in _rows_on(state, inode):
        if row.lock and pid != waiter:
            return pid, [*proof, Quote(row, "the holder")]
    return None, proof


def _rows_on(state: State, inode: int | None) -> Iterator[tuple[int | None, DescriptorRow]]:
    for pid, listings in state[Listings].by_pid.items():
        for row in (row for listing in listings for row in listing.rows):
            if inode and row.file.kind == "file" and row.file.inode == inode:
                yield pid, row


def _is_taking_turns(state: State, waiter: Pending, pending: list[Pending]) -> bool:
    """Whether it is one of a server's idle workers, queued while the holder waits for a client."""
    chains, idle = state[WaitChains], ACCEPTS | MULTIPLEXERS
    if waiter.link:
        mine, theirs = chains.process(waiter.pid), chains.process(waiter.link.holder)
        thread = chains.thread(waiter.link.holder)
        twins = mine and theirs and (mine.parent, mine.command) == (theirs.parent, theirs.command)
        return bool(
            twins and thread and thread.call and thread.call.name in idle and thread.call.fd
        )
    own = waiter.call
    others = [each.call for each in pending if each.call.source.trace == own.source.trace]
    queue = [call for call in others if (call.name, call.args) == (own.name, own.args)]
    return len(queue) > 1 and any(call.name in ACCEPTS for call in others)


def _changes_hands(state: State, waiter: Pending) -> bool:
    """Whether others have been granted the lock lately: a queue that moves."""
    return waiter.seconds is not None and any(
        _waits_for_a_file_lock(call := wait.calls.last)
        and not call.error
        and wait.descriptor
        and wait.descriptor.file.path == waiter.file.path
        and (seconds_between(waiter.call, call) or 0) + (call.duration or 0) > waiter.seconds / 2
        for wait in state[Waits].slow.values()
        if wait.task.process.trace is waiter.process.trace
    )


def _granted_late(state: State) -> Iterator[Fault]:
    for wait in state[Waits].slow.values():
        call, process = wait.longest, wait.task.process
        if _waits_for_a_file_lock(call) and (seconds := call.duration or 0) >= LONG_CONTENTION:
            path = state[Listings].file(process, wait.descriptor).path
            target = path or f"fd {call.fd}"
            yield Fault(
                key_suffix=path or "",
                does=f"waited {duration(seconds)} for a lock on {target}.",
                confidence=LIKELY,
                evidence=[Quote(call, f"took {duration(seconds)}")],
                subject=subject_of(state, process, fd=call.fd, path=path),
            )


def _interrupted(state: State) -> Iterator[Fault]:
    """The fault, if the trace ends as Ctrl-C interrupts a wait for a lock."""
    for call, task in state[Waits].interrupted.values():
        is_the_end = call is task.process.trace.last and not call.source.live
        if is_the_end and _waits_for_a_file_lock(call) and call.duration is None:
            path = state[Listings].file(task.process, descriptor_of(call, task)).path
            yield Fault(
                key_suffix=path or "",
                does=f"was waiting for a lock on {path or f'fd {call.fd}'}.",
                confidence=POSSIBLE,
                evidence=[Quote(call, "asleep until a signal came")],
                subject=subject_of(state, task.process, fd=call.fd, path=path),
            )


def _listed(state: State, queued: list[FileLock]) -> Iterator[Fault]:
    for lock in queued:
        path = next((row.file.path for _, row in _rows_on(state, lock.inode)), None)
        holder, proof = _holder(state, lock, lock.inode, lock.pid)
        held = f", held by {other_party(state, holder)}" if holder else ""
        target = path or f"inode {lock.inode} of device {lock.device}"
        yield Fault(
            key_suffix=path or f"{lock.device}:{lock.inode}",
            does=f"is waiting for a lock on {target}{held}.",
            confidence=LIKELY,
            evidence=proof,
            subject=subject_of(state, lock, path=path),
            details=["A listing is one moment: look again to rule out brief contention."],
            values={"holder": holder},
        )
    for thread, kernel in pasted_threads(state):
        if not queued and _IN_KERNEL.search(kernel):
            yield Fault(
                does="is waiting for a file lock.",
                confidence=POSSIBLE,
                evidence=[Quote(thread, kernel.split()[0])],
                subject=subject_of(state, thread),
            )


CAUSE = Cause(
    lookalike="Brief contention, or idle workers that take turns to accept.",
    confirm=("lslocks -o COMMAND,PID,TYPE,MODE,BLOCKER,PATH",),
    fix=(
        Step(
            "Find out why the holder keeps the lock (`ps -fp {holder}`), and have it let go.",
            when="holder",
        ),
        Step("Find the holder, and have it let go.", when="!holder"),
        "Ending the holder loses its work, and it may be a user's job, so do that last.",
        "Restarting the waiter does not help. On NFS, check the server's lock service too.",
    ),
    level=Level.HALTED,
    leads_to=(STALLS, Effect("deadlock")),
)
