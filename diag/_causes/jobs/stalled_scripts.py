"""A site's script that a trace or a list of processes shows to be holding the daemon up."""

import time
from collections.abc import Iterator

from diag._daemons import profiles
from diag._model.phrases import duration, times
from diag._model.snapshots import ProcessInfo
from diag._rules.cause import LIKELY, Fault, Quote, quoted, subject_of
from diag._rules.children import child_waits, script_in
from diag._rules.effects import thread_tie
from diag._state.identity import full_name, name_of
from diag._state.state import State
from diag._state.trackers.config import Config
from diag._state.trackers.listings import Listings
from diag._state.trackers.wait_chains import WaitChains

TOO_LONG = 20  # seconds for a script on a node
TOO_LONG_IN_A_CONTROLLER = 2  # where every request waits for it


def detect(state: State) -> Iterator[Fault]:
    yield from _listed(state)
    for each in child_waits(state):
        wait, process = each.wait, each.wait.task.process
        call = wait.longest
        seconds = call.duration or wait.seconds
        is_inline = not process.born and _runs_scripts_inline(state, name_of(state, process))
        if is_inline and seconds >= TOO_LONG_IN_A_CONTROLLER:
            yield Fault(
                does=f"waits {duration(seconds)} for {each.child}, which a script of the site's "
                "runs while other requests wait.",
                confidence=LIKELY,
                evidence=[Quote(call, times(wait.calls.count)), *quoted(each.executed)],
                subject=subject_of(state, process),
            )


def _runs_scripts_inline(state: State, name: str | None) -> bool:
    """Whether it is such a daemon. One with no name is taken for it if it is set up to run any."""
    return any(
        name == each.name or (name is None and state[Config].value(each.inline_script_setting))
        for each in profiles()
        if each.inline_script_setting
    )


def _listed(state: State) -> Iterator[Fault]:
    processes = {row.pid: row for row in state[Listings].rows(ProcessInfo)}
    for row in processes.values():
        parent = processes.get(row.parent or 0)
        script = script_in(state, full_name(parent.name), row.command) if parent else None
        age = row.age or (row.started and (row.time or time.time()) - row.started) or 0
        if parent and script and age >= TOO_LONG:
            last = _last_descendant(processes, row)
            yield Fault(
                key_suffix=script,
                summary=f"The site's script {script} has run for {duration(round(age))}"
                f"{_held_up_by(state, row, last)}.",
                confidence=LIKELY,
                evidence=[Quote(each) for each in dict.fromkeys((row, last))],
                subject=subject_of(state, parent, path=script),
                ties={thread_tie(each.source, each.pid) for each in (row, last)},
            )


def _last_descendant(processes: dict[int, ProcessInfo], row: ProcessInfo) -> ProcessInfo:
    children = {each.parent: each for each in processes.values()}
    while row.pid in children:
        row = children.pop(row.pid)
    return row


def _held_up_by(state: State, script: ProcessInfo, last: ProcessInfo) -> str:
    if doing := state[WaitChains].doing(script.pid):
        return f", and {doing}"
    return "" if last is script else f", and waits for {' '.join(last.command) or last.name}"


DETECTS = {"hook-stalled": detect}
