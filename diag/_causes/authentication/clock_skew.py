"""Credentials expire or rewind because clocks differ.

A munge credential is good for five minutes either side of the moment it was made. Hosts whose
clocks differ by more reject every message from each other.
"""

from collections.abc import Iterator
from itertools import pairwise

from diag._daemons import fact_kind
from diag._model.checkup import MUNGED
from diag._model.phrases import duration, times
from diag._readers.logs.stamps import seconds_apart
from diag._rules.cause import CONFIRMED, LIKELY, POSSIBLE, Cause, Fault, Quote, subject_of
from diag._rules.effects import LOSES_NODE, Effect, Level
from diag._rules.logged import (
    after_all,
    current,
    ending_of,
    host_of,
    host_ties,
    latest,
    logged,
    logged_fault,
    standing,
)
from diag._state.fact import Fact
from diag._state.state import State
from diag._state.trackers.facts import Facts
from diag._state.trackers.munge import Munge

MISTIMED, REFUSED = fact_kind("munge-mistimed"), fact_kind("credential-refused")
ENCODED, DECODED = fact_kind("munge-encoded"), fact_kind("munge-decoded")
PEER_CLOSED, JOB_EXPIRED = fact_kind("peer-closed"), fact_kind("job-credential-expired")
SEVERAL = 3
STEADY = 60  # seconds within which the offsets agree, if it is the clocks and not a delay
_DELAY = "A credential that waited that long on an overloaded host looks the same: compare clocks."


def detect(state: State) -> Iterator[Fault]:
    if facts := standing(current(state, MISTIMED)):
        # munged logs it too, but the daemon is what suffers.
        fact = latest([each for each in facts if each.daemon != MUNGED] or facts)
        rewound = fact["how"].lower() == "rewound"
        offsets = _offsets(state, fact)
        if not rewound and _vary(sorted(offset for offset, _ in offsets)):
            return
        offset, dates = offsets[-1] if offsets else (None, [])
        host = host_of(state, fact)
        refused = [f["host"] for f in current(state, REFUSED, PEER_CLOSED)]
        yield Fault(
            key_suffix="munge",
            does=(f"on {host} " if host else "") + _rejects(rewound, offset),
            confidence=CONFIRMED if rewound else LIKELY,
            evidence=[logged(fact), *dates],
            subject=subject_of(state, fact, host=host),
            facts=facts,
            ending=after_all(facts, ending_of(state, current(state, REFUSED))),
            details=[] if rewound else [_DELAY],
            values={"peer": next((name for name in refused if name != "localhost"), None)},
            ties=host_ties(refused),
        )
    elif facts := standing(current(state, JOB_EXPIRED)):
        yield _late_launch(state, facts)
    for verdict, (process, calls) in state[Munge].refusals.items():
        if verdict != "Invalid":
            yield Fault(
                key_suffix="munge",
                does=_rejects(verdict == "Rewound", None),
                confidence=LIKELY,
                evidence=[Quote(calls.last, f"munged's answer, {times(calls.count)}")],
                subject=subject_of(state, process),
            )


def _late_launch(state: State, facts: list[Fact]) -> Fault:
    node = next((fact["host"] for fact in facts if fact["host"]), None)
    return logged_fault(
        state,
        facts,
        key_suffix="job",
        summary=f"{node or 'A node'} finds a job's credential expired: its clock may be ahead.",
        confidence=POSSIBLE,
        details=["A prolog that outlasts the credential looks the same: compare clocks."],
        values={"peer": node},
    )


def _offsets(state: State, fact: Fact) -> list[tuple[float, list[Quote]]]:
    """How far the receiver's clock was ahead, for each credential whose dates were logged."""
    made = {f.lines.last.line: f for f in state[Facts].ever(ENCODED) if f.log is fact.log}
    offsets = []
    for read in state[Facts].ever(DECODED):
        earlier = (made.get(read.lines.last.line - back) for back in range(1, 4))
        if read.log is fact.log and (sent := next(filter(None, earlier), None)):
            offset = seconds_apart(sent["when"], read["when"])
            quotes = [Quote(sent.lines.last, "sender's clock"), Quote(read.lines.last, "its own")]
            offsets += [(offset, quotes)] if offset else []
    return offsets


def _vary(offsets: list[float]) -> bool:
    """Whether several were seen and no two agree. Each bad clock gives one steady offset."""
    return len(offsets) >= SEVERAL and all(b - a > STEADY for a, b in pairwise(offsets))


def _rejects(rewound: bool, offset: float | None) -> str:
    by = f"{duration(abs(offset))} " if offset else ""
    return (
        f"rejects munge credentials as {'rewound' if rewound else 'expired'}: "
        f"its clock is {by}{'behind' if rewound else 'ahead of'} the sender's."
    )


CAUSE = Cause(
    lookalike="Credentials that were delayed on an overloaded host, each by a different time.",
    confirm=(
        "date -u",
        "ssh {peer} date -u",
        "chronyc tracking",
    ),
    fix=(
        "A step of the clock shifts the run times of jobs on that host, and a step forward can "
        "end one at its time limit. To set the wrong clock at once, run `chronyc makestep` there.",
        "Keep every host on one time source.",
    ),
    level=Level.HALTED,
    leads_to=(LOSES_NODE, Effect("authentication-failed")),
)
