"""Threads wait on locks that nobody will release.

Two threads each hold what the other needs; or a signal handler, or a child after fork, wants a lock
whose holder can never run again. The process uses no CPU.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from diag._daemons.advice import Step
from diag._model.phrases import plural, series
from diag._model.snapshots import ThreadInfo, WaitLink
from diag._rules.cause import CONFIRMED, LIKELY, POSSIBLE, Cause, Fault, Quote, subject_of
from diag._rules.effects import STALLS, Effect, Level
from diag._rules.stuck_calls import (
    Pending,
    pasted_threads,
    pending_calls,
    waits_for_a_lock,
    waits_for_ever,
)
from diag._state.state import State
from diag._state.tasks import Process
from diag._state.trackers.wait_chains import WaitChains

_LOCKING = re.compile(r"lll_lock_wait|mutex_lock|_L_lock_|rwlock_(rd|wr)lock")
_IDLING = re.compile(r"cond_wait|pthread_(clock)?join|sem_wait|\bpause|sigsuspend")
_HANDLER = re.compile(r"signal handler called|__restore_rt")


def detect(state: State) -> Iterator[Fault]:
    by_process: dict[Process, list[Pending]] = defaultdict(list)
    for pending in pending_calls(state):
        by_process[pending.process].append(pending)
    faults = [
        fault
        for process, calls in by_process.items()
        if (fault := _by_owners(state, calls) or _by_every_thread(state, process, calls))
    ]
    locking = [
        each for calls in by_process.values() for each in calls if waits_for_a_lock(each.call)
    ]
    yield from faults or _by_stacks(state, [each for each in locking if each.is_stuck])


def _by_owners(state: State, calls: list[Pending]) -> Fault | None:
    """The fault, if the mutexes' owners form a circle, or one of them is gone."""
    stuck = {each.call.tid: each for each in calls if each.is_stuck and each.link}
    for first in stuck.values():
        path: list[WaitLink] = []
        link = first.link
        while link and link.kind in ("mutex", "thread") and link not in path:
            path.append(link)
            link = stuck[link.holder_tid].link if link.holder_tid in stuck else None
        if link in path and link:
            path = path[path.index(link) :]
            tids = series(each.tid for each in path)
            what = f"threads {tids} are waiting for each other"
            what = what if len(path) > 1 else f"thread {tids} is waiting for a lock that it holds"
        elif path and path[-1].holder is None:
            path = path[-1:]
            what = f"thread {path[0].tid} is waiting for {path[0].on}"
        else:
            continue
        return Fault(
            does=f"is deadlocked: {what}.",
            confidence=CONFIRMED,
            evidence=[
                quote
                for each in path[:3]
                for quote in (Quote(stuck[each.tid].call, "has not returned"), Quote(each))
            ],
            subject=subject_of(state, first.process),
        )
    return None


def _by_every_thread(state: State, process: Process, calls: list[Pending]) -> Fault | None:
    """The fault, if no thread is left that could release anything."""
    info = state[WaitChains].process(calls[0].pid)
    count = max(len(process.tasks), info.threads or 0 if info else 0)
    waits = [each.call for each in calls if waits_for_ever(each.call)]
    paused = sum(each.call.name in ("pause", "rt_sigsuspend") for each in calls)
    seen_all = count > 1 or process.born or process.executed or (info and info.threads == 1)
    if len(waits) + paused < count or not seen_all or _may_wake(state, process, calls):
        return None
    # Another process can wake a shared futex. Joining a thread uses one too, with its id.
    shared = [call for call in waits if "PRIVATE" not in call.args]
    joins = [each.call for each in calls if each.link and each.link.kind == "thread"]
    if any(call not in joins and call.number(2) not in process.tasks for call in shared):
        return None
    locks = list(filter(waits_for_a_lock, waits))
    private = [call for call in waits if call not in shared]
    each_its_own = len({call.argument(0) for call in private}) == len(private) > 1
    if not locks and not (each_its_own and not paused and process.trace.source.live):
        return None
    if count == 1:
        what = "its only thread is waiting for a lock"
    else:
        what = f"all {count} threads are waiting with no time limit"
        what += f", {len(locks)} of them for a lock" if locks else ""
    return Fault(
        does=f"{'is' if locks else 'may be'} deadlocked: {what}, "
        "and nothing is left running to release it.",
        confidence=LIKELY if locks else POSSIBLE,
        evidence=[Quote(call, "has not returned") for call in (locks or private)[:4]],
        subject=subject_of(state, process),
        details=[] if locks else ["A program that only waits for a signal looks the same."],
    )


def _may_wake(state: State, process: Process, calls: list[Pending]) -> bool:
    """Whether the capture may just have ended before a waiter ran again."""
    if process.trace.source.live:
        return not all(each.is_stuck for each in calls)
    awaited = {each.call.argument(0): each.call for each in calls}
    return any(
        wake
        and "FUTEX_WAKE" in wake.args
        and (wait := awaited.get(wake.argument(0)))
        and wait.line < wake.line
        for wake in (task.last for task in process.tasks.values())
    )


def _functions(thread: ThreadInfo) -> list[str]:
    return [frame.function or "" for frame in thread.user_stack]


def _by_stacks(state: State, locking: list[Pending]) -> Iterator[Fault]:
    """The fault that a debugger's backtraces show, by themselves or beside a traced thread."""
    stacks = [thread for thread, _ in pasted_threads(state) if thread.user_stack]
    tops = {thread: " ".join(_functions(thread)[:4]) for thread in stacks}
    waiters = [thread for thread in stacks if _LOCKING.search(tops[thread])]
    if not waiters and locking and len(stacks) == 1 and not _IDLING.search(tops[stacks[0]]):
        waiters = stacks  # libc is stripped, and the trace says what its frames are
    in_handler = [thread for thread in waiters if _HANDLER.search(" ".join(_functions(thread)))]
    all_wait = all(thread in waiters or _IDLING.search(tops[thread]) for thread in stacks)
    if in_handler:
        what = "a signal handler is waiting for a lock that the code it interrupted may hold"
    elif waiters and ((all_wait and (len(stacks) > 1 or locking)) or len(locking) > 1):
        what = f"{plural(len(waiters), 'thread')} cannot take a lock, and nothing releases it"
    else:
        return
    yield Fault(
        does=f"is deadlocked: {what}.",
        confidence=LIKELY if in_handler or len(waiters) > 1 else POSSIBLE,
        evidence=[Quote(each.call, "has not returned") for each in locking[:2]]
        + [Quote(thread, _caller(thread)) for thread in (in_handler or waiters)[:3]],
        subject=subject_of(state, locking[0].process if locking else waiters[0]),
    )


def _caller(thread: ThreadInfo) -> str:
    own = (name for name in _functions(thread) if name.strip("?") and not _LOCKING.search(name))
    return f"from {next(own, 'unnamed code')}"


CAUSE = Cause(
    lookalike="An idle thread pool, or one waiting thread of many that were not traced.",
    confirm=("gdb -p {pid} -batch -ex 'thread apply all bt'",),
    fix=(
        "Save the backtraces, or a core with gcore, for the developers: this is a bug.",
        Step("Then restart {process}. It will not recover, and may need SIGKILL.", restarts=True),
    ),
    level=Level.HALTED,
    leads_to=(STALLS, Effect("fd-leak")),
)
