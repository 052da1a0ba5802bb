"""A daemon or worker dies and is restarted again and again.

A supervisor restarts a process that soon dies the same way. The reason is in the child's last
moments, not in the supervisor.
"""

from collections.abc import Iterator

from diag._daemons.advice import Step
from diag._model.diagnosis import Subject
from diag._model.phrases import duration, times
from diag._model.source import seconds_between
from diag._rules.cause import CONFIRMED, LIKELY, Cause, Fault, Quote
from diag._rules.daemon_deaths import (
    FEWEST,
    is_of_a_daemon,
    loops,
    name_of_dead,
    parent_name,
    urgency_of_deaths,
    who_died,
)
from diag._rules.effects import CRASHES, DIES, IS_GONE, LOSES_NODE, Level, thread_tie
from diag._state.state import State


def detect(state: State) -> Iterator[Fault]:
    for run in loops(state):
        urgency = urgency_of_deaths(state, run)
        if urgency is None:
            continue
        first, last = run[0], run[-1]
        name, parent = name_of_dead(state, last), parent_name(state, last)
        span = seconds_between(first.record, last.record)
        seen = f", {times(len(run))}" if len(run) > 1 else ""
        seen += f" in {duration(span)}" if span else ""
        dying = who_died(name, parent)
        is_sure = len(run) >= FEWEST and (last.fact or last.signal or is_of_a_daemon(state, last))
        evidence = [Quote(first.record, "dies"), Quote(last.record, "and again")][: len(run)]
        if last.life.born:
            evidence.insert(1, Quote(last.life.born, "is started anew"))
        yield Fault(
            key_suffix=name or parent or "",
            summary=f"{dying} keeps dying {last.how} and being restarted{seen}.",
            confidence=CONFIRMED if is_sure else LIKELY,
            evidence=evidence,
            subject=Subject(process=name or parent),
            urgency=urgency,
            is_lasting=last.signal is not None,
            ties={thread_tie(each.record.source, each.life.pid) for each in run},
        )


CAUSE = Cause(
    lookalike="Short-lived workers, commands that answer with their status, and a planned restart.",
    confirm=(
        "journalctl -n 50 -u {unit}",
        Step("journalctl -n 50 -t {process}", when="!unit !client !live"),
        "coredumpctl list",
    ),
    fix=(
        "Read the last lines that the child logged before each death.",
        "Or stop the restarts and start it once by hand under `diag run`, which shows why it dies.",
    ),
    level=Level.OUTCOME,
    leads_to=(IS_GONE, LOSES_NODE),
    is_effect=(DIES, CRASHES),
)
