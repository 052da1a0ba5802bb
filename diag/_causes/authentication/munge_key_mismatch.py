"""Hosts hold different munge keys.

munged calls a credential invalid when it was made with another key. The test on one host passes,
and so does a comparison of the files if munged was not restarted.
"""

from collections.abc import Iterator

from diag._daemons import fact_kind
from diag._daemons.advice import Step
from diag._model.checkup import MUNGED
from diag._model.node_sets import short_name
from diag._model.phrases import series, times
from diag._rules.cause import LIKELY, Cause, Fault, Quote, subject_of
from diag._rules.effects import LOSES_NODE, Level
from diag._rules.logged import (
    after_all,
    current,
    ending_of,
    host_of,
    host_ties,
    latest,
    logged,
    standing,
)
from diag._state.state import State
from diag._state.trackers.munge import Munge

INVALID, REFUSED = fact_kind("munge-invalid"), fact_kind("credential-refused")
PEER_CLOSED = fact_kind("peer-closed")
_REJECTS = "rejects the credentials of {} as invalid: the two hosts' munged hold different keys."


def detect(state: State) -> Iterator[Fault]:
    if facts := standing(current(state, INVALID)):
        # munged logs it too, but the daemon is what suffers.
        fact = latest([each for each in facts if each.daemon != MUNGED] or facts)
        host = host_of(state, fact)
        refused = standing([f for f in current(state, REFUSED) if f.log is fact.log])
        senders = sorted({short_name(each["host"]) for each in refused} - {"localhost"})
        closed = current(state, PEER_CLOSED)
        # Those that it cannot hear cannot hear it either.
        senders = senders or sorted({short_name(f["host"]) for f in closed if f.log is fact.log})
        yield Fault(
            key_suffix="key",
            does=(f"on {host} " if host else "") + _REJECTS.format(series(senders) or "its peers"),
            confidence=LIKELY,
            evidence=[logged(fact), *(logged(each, "what a sender sees") for each in closed[:1])],
            subject=subject_of(state, fact, host=host),
            facts=facts,
            ending=after_all(facts, ending_of(state, refused)),
            values={"peer": senders[0] if senders else None, "logged": True},
            ties=host_ties([*senders, *(each["host"] for each in closed)]),
        )
    if refusal := state[Munge].refusals.get("Invalid"):
        process, calls = refusal
        yield Fault(
            key_suffix="key",
            does=_REJECTS.format("its peers"),
            confidence=LIKELY,
            evidence=[Quote(calls.last, f"munged's answer, {times(calls.count)}")],
            subject=subject_of(state, process),
        )


CAUSE = Cause(
    lookalike="An expired or rewound credential, which is about clocks.",
    confirm=(
        "munge -n | ssh {peer} unmunge",
        Step("cksum /etc/munge/munge.key  # on both hosts", when="!peer"),
    ),
    fix=(
        "Find the host whose key differs from the rest of the cluster's, and keep a copy of that "
        "key.",
        "Copy /etc/munge/munge.key to it from a good host, over ssh (munge:munge, mode 0600).",
        "Restart munged there. A node that was marked down may then have to register anew.",
    ),
    level=Level.HALTED,
    leads_to=(LOSES_NODE,),
)
