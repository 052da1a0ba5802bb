"""Whether enough was seen to call a process well, and what the input cannot show."""

from collections.abc import Iterator

from diag._daemons import is_daemon, profile_named
from diag._model.calls import FUTEXES, READS, WRITES
from diag._model.events import UNTRACED, CaptureInfo
from diag._model.phrases import series
from diag._model.source import is_later
from diag._rules.excerpts import ENOUGH_CALLS, ENOUGH_SECONDS, has_enough_log, is_long_enough
from diag._state.state import State
from diag._state.tasks import Task, Trace
from diag._state.trackers.cluster import Cluster
from diag._state.trackers.deaths import Deaths
from diag._state.trackers.facts import EXITED, FATAL, Facts
from diag._state.trackers.failed_exits import FailedExits
from diag._state.trackers.logs_read import LogsRead
from diag._state.trackers.remarks import Remarks
from diag._state.trackers.totals import Totals
from diag._state.trackers.wait_chains import WaitChains

TICKS = 3
CAPTURE_NEXT = (
    "While the fault is showing, give the daemon's name or pid to `diag attach`. Or record it with "
    "strace, with the options `-f -ttt -T -yy -s 256 -o trace` and its pid after -p, and add its "
    "log."
)
START_NEXT = (
    "The process has ended. If it ends again as it starts, put its command line after "
    "`diag run --`; if that takes longer, start it and leave `diag watch` on it."
)


def doubts(state: State) -> list[str]:
    """Why the verdict cannot be `clear`, though nothing was found; empty if it can."""
    reasons = list(_doubts(state))
    if not reasons or state.capture:
        return reasons
    return [*reasons, START_NEXT if _has_ended(state) else CAPTURE_NEXT]


def _has_ended(state: State) -> bool:
    """Whether every traced process has, or with no trace, every daemon whose log this is."""
    if traces := [trace for trace in state.traces.values() if trace.last]:
        return all(_has_left(trace) and not _heir_of(state, trace) for trace in traces)
    ends = state[Facts].ever(EXITED, FATAL)
    ended = {e.log for e in ends if not e.log.started or is_later(e.lines.last, e.log.started)}
    return bool(ended) and ended >= {log for log in state[LogsRead].logs if is_daemon(log.daemon)}


def _has_left(trace: Trace) -> bool:
    last_calls = [task.last for task in trace.root.tasks.values() if task.last]
    return not last_calls or any(call.name == "exit_group" for call in last_calls)


def _heir_of(state: State, trace: Trace) -> Task | None:
    """A child that outlives the first process."""
    children = (task for task in trace.tasks.values() if task.process.born)
    living = (task for task in children if not state[Deaths].has_ended(task.tid))
    return next(living, None) if trace.last and _has_left(trace) else None


def _doubts(state: State) -> Iterator[str]:
    listings = {node.source for node in state[Cluster].nodes}  # one unread row may be the fault
    if unread := [s.name for s in state.sources if not s.skipped and s.unread * 2 > s.lines]:
        yield f"Most of {series(unread, 3)} was not understood."
    elif unread := [s.name for s in state.sources if s in listings and s.unread]:
        yield f"Part of what the scheduler says in {series(unread, 3)} was not understood."
    if any(source.cut for source in state.sources):
        yield "No known fault is in the part that could be read."
    if side_effect := state[Remarks].side_effect:
        yield side_effect
    elif ending := state[FailedExits].with_status:
        yield (
            f"The process exited with status {ending.status}, for no reason that diag knows. "
            "Its last output and the end of its log may say why."
        )
    yield from state[Remarks].doubts
    for capture in state.captures.values():
        yield from _live_doubts(state, capture)
    if not state.capture:
        yield from _recorded_doubts(state)


def _live_doubts(state: State, capture: CaptureInfo) -> Iterator[str]:
    if stuck := state[WaitChains].uninterruptible_wait(capture.pid):
        yield stuck
    if capture.lost > sum(trace.calls for trace in state.traces.values()):
        yield "Most events were lost. Attach again when the host is less busy."
    if not capture.has_log and _shows_nothing(state, capture):
        yield (
            f"{capture.process} finished no system call, and no log of it was found, in a file "
            "or in the journal. It may be idle or hung: attach again while you give it work."
        )


def _shows_nothing(state: State, capture: CaptureInfo) -> bool:
    if not state.checkup:
        return not (state[Totals].counts() or state[LogsRead].logs)
    profile = profile_named(capture.process)
    if capture.backend == UNTRACED or not (profile and profile.family):
        return False  # what a scheduler's daemons depend on shows in what they do
    return not any(t.counts for t in state.traces.values() if t.root.pid == capture.pid)


def _recorded_doubts(state: State) -> Iterator[str]:
    traces = state.traces.values()
    for trace in traces:
        if (heir := _heir_of(state, trace)) and not heir.last:
            yield (
                f"The process forked and left, and its child, pid {heir.tid}, was not traced. "
                "strace follows it only with -f."
            )
    if any(map(_is_enough, traces)):
        return
    longest = max((trace.calls for trace in traces), default=0)
    if longest >= ENOUGH_CALLS:
        yield (
            f"None of the {longest:,} calls reads or writes, so the trace does not show the work: "
            "it was filtered, or is of a thread that only waits."
        )
    elif has_enough_log(state):
        if longest and not any(map(_is_ticking, traces)):
            yield "The log shows no known fault, but the trace is too short to show health."
    elif any(trace.totals for trace in traces):
        yield "A table of counts cannot show health: it has no arguments, results or order."
    else:
        yield "No known fault is in these lines, but they are too few to show health."


def _is_enough(trace: Trace) -> bool:
    if _is_one_thread(trace) and (READS | WRITES).isdisjoint(trace.counts):
        return False  # a threaded daemon's main thread only sleeps
    return is_long_enough(trace)


def _is_ticking(trace: Trace) -> bool:
    """Whether it shows an idle daemon that wakes again and again."""
    return trace.calls >= TICKS and (trace.seconds or 0) >= ENOUGH_SECONDS


def _is_one_thread(trace: Trace) -> bool:
    return trace.last is not None and trace.last.tid == 0 and trace.root.tasks.keys() <= {0}


def limits(state: State) -> Iterator[str]:
    """What the input could not have shown."""
    traces = [trace for trace in state.traces.values() if trace.last]
    if traces and all(map(_is_one_thread, traces)):
        threaded = any(FUTEXES & trace.counts.keys() for trace in traces)
        if threaded or not any(map(_is_enough, traces)):
            yield "Only one thread was traced; strace -f shows the others."
    if traces and all(trace.seconds is None for trace in traces):
        yield "The trace has no time stamps (strace -ttt -T), so slow calls and rates do not show."
