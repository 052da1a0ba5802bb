"""Daemons that `diag check` expects on this host, and does not find."""

from collections.abc import Iterator

from diag._daemons import profile_named
from diag._daemons.advice import Step
from diag._model.checkup import MUNGED, DaemonRow
from diag._model.diagnosis import Subject
from diag._model.logs import LogLine
from diag._rules.cause import CONFIRMED, Fault, Quote, Urgency, quoted
from diag._rules.effects import CRASHES, DIES, IS_GONE, Effect, Tie
from diag._rules.failed_runs import failed_runs
from diag._rules.logged import host_ties
from diag._state.state import State
from diag._state.trackers.facts import EXITED, Facts
from diag._state.trackers.logs_read import LogsRead
from diag._state.trackers.roll_call import RollCall

_START_IT: list[str | Step] = [
    Step("Ask who stopped it: it may be on purpose, or its work may have moved.", when="orderly"),
    Step("Start it: `systemctl start {unit}`.", when="unit !supervised"),
    Step("Start it as this site does.", when="!unit"),
    Step("See in its supervisor's log why it has not been started again.", when="supervised"),
    Step("If it ends again at once, start it by hand under `diag run`.", when="!orderly"),
]
_OOM_KILLS = Step("dmesg -T | grep -i 'killed process'", when="!orderly")


def detect(state: State) -> Iterator[Fault]:
    if not (dead := state[RollCall].dead):
        return
    explained = {fault.subject.process for fault in failed_runs(state)}
    for row in dead:
        if row.name not in (*explained, MUNGED):
            yield _not_running(state, row)


def _last_line(state: State, row: DaemonRow) -> LogLine | None:
    lines = (log.last for log in state[LogsRead].logs if log.daemon == row.name)
    return max(lines, key=lambda line: line.time or 0, default=None)


def _not_running(state: State, row: DaemonRow) -> Fault:
    last = _last_line(state, row)
    exits = (
        f for f in state[Facts].ever(EXITED) if f.daemon == row.name and not f.number("status")
    )
    shutdown = next((fact.lines.last for fact in exits), None) if not row.failed else None
    if shutdown:
        how = "Its log shows an orderly shutdown."
    elif last:
        how = "Its log ends with no shutdown or failure that diag knows: it may have been killed."
    else:
        how = "No log of it could be read."
    profile, host = profile_named(row.name), state.checkup.host if state.checkup else None
    supervisors = (profile_named(each.name) for each in state[RollCall].daemons if each.pid)
    return Fault(
        key_suffix=row.name,
        summary=f"{row.name} is not running, though {row.expected_by}. {how}",
        as_symptom=f"{row.name} is not running.",
        confidence=CONFIRMED,
        evidence=[Quote(row), *quoted(shutdown or last, "" if shutdown else "its last line")],
        subject=Subject(process=row.name),
        confirm=["pgrep -a -x {process}", "journalctl -n 50 -u {unit}", _OOM_KILLS],
        fix=_START_IT,
        values={
            "orderly": bool(shutdown),
            "supervised": profile
            and any(
                each and each.is_supervisor and row.name in each.programs for each in supervisors
            ),
        },
        ties=host_ties([host]) if row.leads_to else set(),
        leads_to=(Effect(row.leads_to, Tie.HOST | Tie.TIME),) if row.leads_to else (),
        # Whatever it complained of did not end it, unless its log shows a failure.
        is_effect=() if shutdown else (IS_GONE, CRASHES, *([DIES] if row.failed else ())),
    )


def _no_munged(state: State) -> Iterator[Fault]:
    others = [row for row in state[RollCall].daemons if row.name != MUNGED]
    is_needed = not others or any(row.pid for row in others)
    for row in state[RollCall].dead:
        if row.name == MUNGED:
            yield Fault(
                key_suffix="socket",
                summary="munged is not running, so no message to or from this host can be "
                "authenticated.",
                confidence=CONFIRMED,
                evidence=[Quote(row), *quoted(_last_line(state, row), "its last line")],
                subject=Subject(process=MUNGED),
                urgency=Urgency.NOW if is_needed else Urgency.LATENT,
                is_effect=(IS_GONE, CRASHES, DIES) if row.failed else (),
            )


DETECTS = {"daemon-failed": detect, "munge-down": _no_munged}
