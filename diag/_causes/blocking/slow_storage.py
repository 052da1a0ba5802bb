"""Waiting for storage takes most of the time.

fsync or file I/O does return, but so slowly, or is asked for so often, that the process does little
else. Telling needs durations: strace -T.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from diag._daemons import fact_kind
from diag._model.calls import EXECS, OPENS, PATH_CALLS, READS, SYNCS, WRITES
from diag._model.diagnosis import Confidence
from diag._model.phrases import duration, plural, times
from diag._rules.cause import LIKELY, POSSIBLE, Cause, Fault, Quote, Urgency, subject_of
from diag._rules.effects import STALLS, Level
from diag._rules.logged import current, line_count, logged_fault, urgency_of
from diag._rules.mounts import is_stored, mount_of
from diag._state.state import State
from diag._state.tasks import Process, Trace
from diag._state.trackers.listings import Listings
from diag._state.trackers.waits import Wait, Waits

SLOW_SYNC, BRISK_SYNC = 0.02, 0.005  # seconds, on average
SLOW_CALL = 0.1  # for other calls, which a busy CPU or the tracer can also hold up
REPEATED = 3
MOSTLY = 0.8  # of the time, at which even brisk syncs count
SMALL_READ = 512  # bytes
SLOW = fact_kind("storage-slow")
STALL = 5.0  # one call this slow is enough
_ON_PATHS = PATH_CALLS - EXECS
_ON_FILES = READS | WRITES | {"getdents", "getdents64", "fallocate", "ftruncate", "close"}


def detect(state: State) -> Iterator[Fault]:
    by_process: dict[Process, dict[Wait, str | None]] = defaultdict(dict)
    for wait in state[Waits].slow.values():
        process, call = wait.task.process, wait.longest
        file = state[Listings].file(process, wait.descriptor)
        path = call.path or (file.path if file.kind == "file" else None)
        if call.name in SYNCS or _is_slow_io(wait, path):
            by_process[process][wait] = path
    for process, waits in by_process.items():
        yield from _traced(state, process, waits)
    for trace in state.traces.values():
        yield from _totalled(state, trace)
    facts = [fact for fact in current(state, SLOW) if urgency_of(state, fact) is Urgency.NOW]
    if (count := line_count(facts)) >= REPEATED:
        does = f"logged {times(count)} that writing to disk was slow."
        yield logged_fault(state, facts, does, is_unplaced=True, confidence=POSSIBLE)


def _is_slow_io(wait: Wait, path: str | None) -> bool:
    call = wait.longest
    if not is_stored(path) or wait.seconds < SLOW_CALL * wait.calls.count:
        return False
    # A FIFO has a path too, and waiting on one is no fault.
    on_fifo = call.name in OPENS | READS | WRITES and re.search("(?i)fifo|pipe", path or "")
    idle = call.name in ("read", "readv") and (call.result or 0) < SMALL_READ
    return not (on_fifo or idle) and (call.name in _ON_PATHS or call.name in _ON_FILES)


def _confidence(calls: int, seconds: float, observed: float) -> Confidence | None:
    if not calls or seconds < 1 or (calls < REPEATED and seconds < STALL * calls):
        return None
    if seconds >= observed / 2 and seconds / calls >= SLOW_SYNC:
        return LIKELY
    return POSSIBLE if seconds >= observed * MOSTLY and seconds / calls >= BRISK_SYNC else None


def _traced(state: State, process: Process, waits: dict[Wait, str | None]) -> Iterator[Fault]:
    trace = process.trace
    captured = state.capture.seconds if state.capture and trace.source.live else None
    observed = captured or trace.seconds or sum(count.seconds for count in trace.counts.values())
    calls, seconds = sum(wait.calls.count for wait in waits), sum(wait.seconds for wait in waits)
    if not (confidence := _confidence(calls, seconds, observed)):
        return
    worst = sorted(waits, key=lambda wait: -wait.seconds)[:3]
    path, call = waits[worst[0]], worst[0].longest
    mount = mount_of(state, path)
    yield Fault(
        key_suffix=mount.path if mount else "",
        does=f"spent {duration(seconds)} of {duration(max(observed, seconds))} "
        f"waiting for storage, mostly in {call.name} on {path or f'fd {call.fd}'}: "
        f"{plural(calls, 'call')} of {duration(seconds / calls)} each.",
        confidence=confidence,
        evidence=[Quote(w.longest, f"took {duration(w.longest.duration or 0)}") for w in worst],
        subject=subject_of(state, process, path=path),
    )


def _totalled(state: State, trace: Trace) -> Iterator[Fault]:
    """Faults for syncs that take most of the time in a table of strace -c -w."""
    rows = [row for row in trace.totals.values() if not row.exact and not trace.calls]
    for row in rows:
        share = _confidence(row.calls, row.seconds, sum(each.seconds for each in rows))
        if row.name in SYNCS and share:
            yield Fault(
                does=f"spent most of its time in {row.name}: "
                f"{plural(row.calls, 'call')} of {duration(row.seconds / row.calls)} each.",
                confidence=share,
                evidence=[Quote(row)],
                subject=subject_of(state, trace.root),
            )


CAUSE = Cause(
    lookalike="An occasional sync, or many that are fast.",
    confirm=(
        "cat /proc/pressure/io",
        "iostat -x 1 5",
        "findmnt --target {path}",
    ),
    fix=(
        "Find what else loads that device or file server, or move these files to a faster one.",
        "If the daemon syncs after every small write, have it batch them.",
    ),
    level=Level.DEGRADED,
    leads_to=(STALLS,),
)
