"""Daemons that leave `diag check` without an answer, and hosts whose names it cannot look up."""

from collections.abc import Iterator

from diag._model.checkup import MUNGED
from diag._model.diagnosis import Subject
from diag._model.node_sets import fold
from diag._rules.cause import LIKELY, Fault, Quote
from diag._rules.contacts import MOST_QUOTED, contacts
from diag._rules.effects import LAGS, LOSES_NODE, SPINS, STALLS
from diag._state.state import State


def _silent(state: State) -> Iterator[Fault]:
    for row in contacts(state, "silent"):
        is_here = state.target_named(row.daemon)
        step = "Run `diag attach {process} --duration 60`" if is_here else "Run `diag check` there"
        yield Fault(
            is_unplaced=True,
            summary=f"{row.daemon} on {row.host} takes connections, but does not answer.",
            confidence=LIKELY,
            evidence=[Quote(row)],
            subject=Subject(process=row.daemon),
            fix=[f"{step}, to see what holds it up. A longer time-out would only hide that."],
            peers={row.daemon, MUNGED},  # a command connects first, and then waits for munged
            is_effect=(STALLS, LAGS, SPINS, LOSES_NODE),
        )


def _unresolved(state: State) -> Iterator[Fault]:
    if rows := contacts(state, "unresolved"):
        hosts = fold(row.host for row in rows)
        yield Fault(
            is_unplaced=True,
            summary=f"This host cannot look up the address of {hosts}, where {rows[0].daemon} is.",
            confidence=LIKELY,
            evidence=[Quote(row) for row in rows[:MOST_QUOTED]],
            subject=Subject(host=rows[0].host, hosts=hosts),
            values={"name": rows[0].address or rows[0].host},
        )


DETECTS = {"peer-stalled": _silent, "name-not-resolved": _unresolved}
