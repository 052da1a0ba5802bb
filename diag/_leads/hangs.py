"""The call that a process hangs in, and what it waits for."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from diag._model.calls import CHILD_WAITS, FUTEXES, WRITES, Call
from diag._model.phrases import duration, plural
from diag._rules.cause import Fault, Quote, quoted
from diag._rules.clue import Clue, Sign, has_fault_in
from diag._rules.excerpts import is_excerpt, may_be_pasted
from diag._rules.mounts import is_stored
from diag._rules.stuck_calls import (
    LONG,
    SHORT,
    Pending,
    other_party,
    pending_calls,
    waits_for_a_lock,
)
from diag._rules.waiting import FOR_A_LOCK, IN_THE_KERNEL, Oddness, Waiting, clue_of, waiting_in
from diag._state.state import State
from diag._state.trackers.logs_read import LogsRead
from diag._state.trackers.recent_calls import RecentCalls
from diag._state.trackers.waits import Wait, Waits

_CAVEATS = {
    Oddness.IDLE: " An idle daemon waits like this too; if it has work, that is not reaching it.",
    Oddness.UNSURE: " Unless it is idle, this is what holds it up.",
    Oddness.ODD: "",
}


def detect(state: State, faults: Sequence[Fault]) -> Iterator[Clue]:
    pending = {each.call: each for each in pending_calls(state)}
    waits = [wait for wait in state[Waits] if wait.blocked and wait.longest in pending]
    waitings = _waitings(state, [*waits, *state[Waits].broken_off], pending)
    is_short = is_excerpt(state)
    alike: dict[Waiting, list[Wait]] = defaultdict(list)
    for wait, waiting in waitings.items():
        held = pending.get(wait.longest)
        is_stuck = waiting.oddness is Oddness.ODD and held and held.is_stuck
        is_stuck = is_stuck and not _is_parked(wait)
        is_hang = is_stuck or _ends_in(state, wait, waiting.oddness, is_short=is_short)
        if is_hang and not has_fault_in(faults, wait.longest.source):
            alike[waiting].append(wait)
    oddest = max((waiting.oddness for waiting in alike), default=None)
    for waiting, threads in alike.items():
        if waiting.oddness is oddest:  # beside a thread that may be hung, idle ones say nothing
            yield _clue(state, waiting, threads, pending.get(threads[0].longest))


def _is_parked(wait: Wait) -> bool:
    """Whether a thread has only waited for a lock, and not for long, while others work."""
    has_only_waited = wait.blocked and wait.blocked.is_all_there_is and wait.seconds < LONG
    others_work = any(count.calls for count in wait.task.process.trace.counts.values())
    return bool(has_only_waited) and others_work and waits_for_a_lock(wait.longest)


def _waitings(state: State, waits: list[Wait], pending: dict[Call, Pending]) -> dict[Wait, Waiting]:
    """What each thread waits for, judged beside the other threads and the kernel's view of it."""
    waitings = {wait: waiting_in(state, wait) for wait in waits}
    serving = {wait.task.process for wait in waits if waitings[wait].oddness is Oddness.IDLE}
    newcomers = (wait.longest for wait in waits if wait.blocked and wait.blocked.before)
    queues = Counter(call.argument(0) for call in newcomers if waits_for_a_lock(call))
    for wait, (what, oddness) in waitings.items():
        call, held = wait.longest, pending.get(wait.longest)
        if held and held.thread and held.thread.state == "D":
            waitings[wait] = Waiting(what, Oddness.ODD)
        elif waits_for_a_lock(call) and queues[call.argument(0)] > 1:
            waitings[wait] = FOR_A_LOCK
        elif call.name in FUTEXES and oddness is Oddness.UNSURE and wait.task.process in serving:
            waitings[wait] = Waiting(what, Oddness.IDLE)  # a pool of workers
    return waitings


def _ends_in(state: State, wait: Wait, oddness: Oddness, *, is_short: bool) -> bool:
    """Whether a recorded trace stops in this call, as one does that was made of a hang."""
    call, trace = wait.longest, wait.task.process.trace
    if trace.source.live:
        return False
    if is_short and oddness is Oddness.ODD:
        return True
    if not (is_short or may_be_pasted(trace) or len(trace.tasks) <= 1):
        return False
    returned = [each for each in state[RecentCalls].calls[trace] if each.result is not None]
    if any(_is_later(each, call) for each in returned):
        return False
    is_usual = _has_returned_before(state, wait, returned)
    has_log = any(not log.writer for log in state[LogsRead].logs)
    if oddness is Oddness.IDLE or (has_log and call.name in FUTEXES and oddness is Oddness.UNSURE):
        is_from_a_terminal = call.time is None or call.tid == 0
        return is_short and is_from_a_terminal and not is_usual and not has_log
    return not is_usual or (is_short and call.timeout is None and call.name not in FUTEXES)


def _is_later(call: Call, other: Call) -> bool:
    return call.source is other.source and call.line > other.line


def _has_returned_before(state: State, wait: Wait, returned: list[Call]) -> bool:
    """Whether a call that returned was the same work as the one that is waiting."""
    waiting, held = wait.longest, wait.descriptor
    namesakes = [call for call in returned if call.name == waiting.name and call is not waiting]
    if not namesakes:
        return False
    if waiting.name in CHILD_WAITS and any(call.tid for call in namesakes):
        return True  # strace -f shows the child, which is judged itself
    if waiting_in(state, wait) is IN_THE_KERNEL and not (held and is_stored(held.file.path)):
        return True  # it seldom blocks, whatever it is given
    return any(
        (call.fd, call.path) == (waiting.fd, waiting.path)
        and waiting.address in (None, call.address)  # a sender is known only on return
        for call in namesakes
    )


def _clue(state: State, waiting: Waiting, threads: list[Wait], pending: Pending | None) -> Clue:
    wait = threads[0]
    call, link = wait.longest, pending.link if pending else None
    has_been = "has been" if pending else "had been"
    does = f"{has_been} in {call.name} for {duration(wait.seconds)}"
    if wait.seconds < SHORT:
        does = f"{'is' if pending else 'was'} in {call.name}"
    does += f", waiting for {waiting.what}{'' if pending else ', when a signal ended it'}."
    if len(threads) > 1:
        does += f" The same goes for {plural(len(threads) - 1, 'more thread')}."
    if link and link.holder:
        is_own = link.holder == link.pid
        holder = f"thread {link.holder_tid}" if is_own else other_party(state, link.holder)
        does += f" That is up to {holder}."
    request = wait.before if wait.before and wait.before.name in WRITES else None
    evidence = pending.quotes() if pending else [Quote(call, "was interrupted")]
    evidence += quoted(request, "the last that it sent")
    clue = clue_of(state, wait, "hang", does + _CAVEATS[waiting.oddness], evidence)
    is_idle = waiting.oddness is Oddness.IDLE
    return replace(clue, signs=Sign.NONE if is_idle else Sign.FINAL, count=len(threads))
