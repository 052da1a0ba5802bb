"""Everything in a diagnosis but its findings: what was seen, and whether that was enough."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from diag._model.diagnosis import CallCount, Capture, Diagnosis, Finding, Input, Verdict
from diag._model.source import Source
from diag._state.identity import name_of, pid_of
from diag._state.state import State
from diag._state.trackers.totals import Totals

ENOUGH_CALLS = 50
CAPTURE_NEXT = (
    "While the fault is showing, run `diag attach PID`, or record it with "
    "`strace -f -ttt -T -yy -s 256 -o trace -p PID` and add the daemon's log."
)


def verdict_without_findings(state: State) -> tuple[Verdict, list[str]]:
    unread = [s.name for s in state.sources if not s.skipped and s.unread * 2 > s.lines]
    if unread:
        return Verdict.INCONCLUSIVE, [f"Most of {', '.join(unread)} was not understood."]
    if state.capture or sum(trace.calls for trace in state.traces.values()) >= ENOUGH_CALLS:
        return Verdict.CLEAR, []
    return Verdict.INCONCLUSIVE, [
        "Nothing is wrong in these lines, but they are few.",
        CAPTURE_NEXT,
    ]


def describe(
    state: State, verdict: Verdict, findings: Sequence[Finding], notes: Sequence[str]
) -> Diagnosis:
    totals = state[Totals]
    diagnosis = Diagnosis(
        verdict=verdict,
        findings=tuple(findings),
        notes=(*notes, *totals.remarks),
        syscalls={name: CallCount(**asdict(n)) for name, n in totals.counts().items()},
        functions={k: CallCount(**asdict(n)) for k, n in totals.counts(library=True).items()},
        inputs=tuple(map(_input, (source for source in state.sources if not source.live))),
    )
    if live := state.capture:
        capture = Capture(
            backend=live.backend, lost=live.lost, sampled_out=live.sampled_out, host=live.host
        )
        return replace(
            diagnosis, capture=capture, process=live.process, pid=live.pid, seconds=live.seconds
        )
    if busiest := max(state.traces.values(), key=lambda trace: trace.calls, default=None):
        process, pid = name_of(state, busiest.root), pid_of(state, busiest.root)
        return replace(diagnosis, process=process, pid=pid, seconds=busiest.seconds)
    return diagnosis


def _input(source: Source) -> Input:
    return Input(
        source=source.name,
        kinds=tuple(source.kinds),
        lines=source.lines,
        unread=source.unread,
        skipped=source.skipped,
    )
