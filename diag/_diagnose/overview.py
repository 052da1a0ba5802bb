"""The parts of a diagnosis that say what was seen."""

from collections import defaultdict
from dataclasses import asdict, replace

from diag._diagnose.activity import dominant_cycle, time_spent
from diag._diagnose.checkup import with_checkup
from diag._model.diagnosis import CallCount, Capture, Configuration, Diagnosis, Input
from diag._model.snapshots import ConfigFile
from diag._model.source import Source
from diag._state.identity import main_process, name_of, pid_of
from diag._state.state import State
from diag._state.trackers.listings import Listings
from diag._state.trackers.remarks import Remarks
from diag._state.trackers.totals import Totals


def describe(state: State, conclusion: Diagnosis) -> Diagnosis:
    """The conclusion, with the process, the counts and the inputs filled in."""
    totals = state[Totals]
    diagnosis = replace(
        conclusion,
        notes=tuple(dict.fromkeys([*conclusion.notes, *state[Remarks].remarks])),
        syscalls={name: CallCount(**asdict(n)) for name, n in totals.counts().items()},
        functions={k: CallCount(**asdict(n)) for k, n in totals.counts(library=True).items()},
        inputs=_inputs(state.sources),
        cycle=dominant_cycle(state),
        time_spent=time_spent(state),
        configuration=_configuration(state),
    )
    if state.checkup:
        return with_checkup(state, state.checkup, diagnosis)
    if live := state.capture:
        capture = Capture(
            backend=live.backend,
            lost=live.lost,
            sampled_out=live.sampled_out,
            host=live.host,
            loader=live.loader,
        )
        diagnosis = replace(
            diagnosis, capture=capture, process=live.process, pid=live.pid, seconds=live.seconds
        )
        for trace in state.traces.values():
            if trace.source.live and (main := main_process(trace)) is not trace.root:
                return replace(diagnosis, process=name_of(state, main), pid=main.pid)
        return diagnosis
    if busiest := max(state.traces.values(), key=lambda trace: trace.calls, default=None):
        main = main_process(busiest)
        process, pid = name_of(state, main), pid_of(state, main)
        return replace(diagnosis, process=process, pid=pid, seconds=busiest.seconds)
    return diagnosis


def _inputs(sources: list[Source]) -> tuple[Input, ...]:
    """One for each file, which may hold several sources: the hosts in pdsh's output, say."""
    files: dict[str, list[Source]] = defaultdict(list)
    for source in sources:
        if not source.live:
            files[source.name].append(source)
    return tuple(
        Input(
            source=name,
            kinds=tuple(dict.fromkeys(kind for part in parts for kind in part.kinds)),
            lines=sum(part.lines for part in parts),
            unread=sum(part.unread for part in parts),
            skipped=parts[0].skipped if all(part.skipped for part in parts) else None,
        )
        for name, parts in files.items()
    )


def _configuration(state: State) -> tuple[Configuration, ...]:
    latest = {file.path: file for file in state[Listings].rows(ConfigFile)}
    return tuple(
        Configuration(
            path=path,
            digest=file.digest,
            newer_than_loaded=file.is_newer_than_loaded,
        )
        for path, file in latest.items()
    )
