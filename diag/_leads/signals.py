"""A worker that a fault killed, and a process that outlived a request to stop."""

from collections.abc import Iterator, Sequence

from diag._model.diagnosis import Subject
from diag._model.phrases import duration, who
from diag._model.source import seconds_between
from diag._rules.cause import Fault, Quote, quoted, subject_of
from diag._rules.clue import Clue, Sign, has_fault_in
from diag._rules.daemon_deaths import (
    may_be_a_job,
    name_of_dead,
    parent_name,
    was_asked_for,
    who_died,
)
from diag._rules.excerpts import is_excerpt
from diag._rules.stuck_calls import LONG
from diag._state.identity import main_processes
from diag._state.state import State
from diag._state.tasks import Process
from diag._state.trackers.deaths import FAULTS, Death, Deaths


def detect(state: State, faults: Sequence[Fault]) -> Iterator[Clue]:
    clues = [_of_death(state, list(series)) for series in state[Deaths].series.values()]
    clues += [_of_survivor(state, process) for process in main_processes(state)]
    for clue in filter(None, clues):
        is_named = clue.subject.pid and any(f.subject.pid == clue.subject.pid for f in faults)
        if not is_named and not has_fault_in(faults, clue.evidence[0].record.source):
            yield clue


def _of_death(state: State, deaths: list[Death]) -> Clue | None:
    death = deaths[-1]
    if death.fact or not death.signal or was_asked_for(death):
        return None
    if not is_excerpt(state) and (death.signal not in FAULTS or may_be_a_job(state, death)):
        return None
    name, parent = name_of_dead(state, death), parent_name(state, death)
    child = who_died(name, parent)
    pid = f" (pid {death.life.pid})" if death.life.pid else ""
    origin = death.life.signals.get(death.signal)
    return Clue(
        key=f"died:{name or parent or 'process'}:{death.signal}",
        summary=f"{child if death.life.parent else name or 'The process'}{pid} died of "
        f"{death.signal}{f', as have {len(deaths) - 1} before it' if deaths[1:] else ''}.",
        evidence=[Quote(death.record), *quoted(origin), *quoted(death.last_call, "its last call")],
        signs=Sign.FINAL,
        count=len(deaths),
        subject=Subject(process=name or parent, pid=death.life.pid),
    )


def _of_survivor(state: State, process: Process) -> Clue | None:
    signal, last = process.told_to_stop, process.trace.last
    if not signal or signal.name != "SIGTERM" or process.end:
        return None
    seconds = (seconds_between(signal, last) if last else None) or 0
    if seconds < LONG and not is_excerpt(state):
        return None
    subject = subject_of(state, process)
    after = f"it was still there {duration(seconds)} later"
    return Clue(
        key="signal:SIGTERM",
        summary=f"{who(subject)} was sent SIGTERM, and "
        f"{after if seconds >= LONG else 'the trace does not show it ending'}. It may be "
        "shutting down slowly, or ignore the signal, as pid 1 of a container does by default.",
        evidence=[Quote(signal)],
        signs=Sign.FINAL,
        subject=subject,
    )
