"""A daemon died or would not start.

It gave up with a fatal error or a failing exit status. The first error of its last run is usually
the reason, and the lines after it are consequences.
"""

from collections.abc import Iterator

from diag._daemons import daemon_of_service, fact_kind, is_daemon
from diag._daemons.advice import Step
from diag._model.diagnosis import Subject
from diag._rules.cause import LIKELY, Cause, Fault, Quote
from diag._rules.daemon_deaths import names_in_loops
from diag._rules.effects import CRASHES, DIES, LOSES_NODE, Level
from diag._rules.excerpts import is_excerpt
from diag._rules.failed_processes import failed_daemons
from diag._rules.failed_runs import failed_runs
from diag._state.state import State
from diag._state.trackers.facts import STARTED, Facts

REPORTED_DEAD = fact_kind("reported-dead")


def detect(state: State) -> Iterator[Fault]:
    looped, looping = names_in_loops(state), names_in_loops(state, ongoing=True)
    logged, traced = list(failed_runs(state)), list(failed_daemons(state))
    reported = _reported_dead(state, {fault.subject.process for fault in (*logged, *traced)})
    # A loop that is over explains what was logged, but no death that is traced.
    for faults, explained in ((logged, looped), (traced, looping), (reported, looped)):
        yield from (fault for fault in faults if fault.subject.process not in explained)


def _reported_dead(state: State, known: set[str | None]) -> Iterator[Fault]:
    """Daemons that a pasted status calls dead, and whose own end is not shown."""
    running = {fact.daemon for fact in state[Facts].ever(STARTED)}
    for fact in state[Facts].ever(REPORTED_DEAD):
        name, line = daemon_of_service(fact["name"] or fact.daemon or ""), fact.lines.last
        is_pasted = line.time is None or is_excerpt(state)
        if is_pasted and is_daemon(name) and name not in known | running and not state.capture:
            known.add(name)
            yield Fault(
                key_suffix=name,
                summary=f"{name} is not running, and this does not show why.",
                as_symptom=f"{name} is not running.",
                confidence=LIKELY,
                evidence=[Quote(line)],
                subject=Subject(process=name, host=fact.log.host),
            )


CAUSE = Cause(
    lookalike="An orderly stop, a job step's own failure, and an older run since mended.",
    confirm=(
        "systemctl status --no-pager {unit}",
        "journalctl -n 50 -u {unit}",
        Step("journalctl -n 50 -t {process}", when="!unit !client !live"),
    ),
    fix=(
        "Mend what its first error names, and start {process} again. Before you use an option "
        "that forces a start, copy its saved state: such options often discard it.",
        "If the message does not say enough, start it once by hand under `diag run`, which shows "
        "the call that fails.",
    ),
    level=Level.OUTCOME,
    leads_to=(LOSES_NODE,),
    is_effect=(DIES, CRASHES),
)
