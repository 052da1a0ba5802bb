"""Trouble with a peer as logs tell it."""

from collections import defaultdict
from collections.abc import Iterator

from diag._causes.cause import (
    CONFIRMED,
    LIKELY,
    Fault,
    Quote,
    Tie,
    Urgency,
    fact_urgency,
    subject_of,
)
from diag._causes.wording import series, times
from diag._model.files import Endpoint
from diag._state.state import State
from diag._state.trackers.facts import Fact, Facts


def logged_trouble(state: State, kind: str, does: str) -> Iterator[tuple[Fault, Endpoint | None]]:
    """One fault for each port that facts of `kind` name, and one for those that name none."""
    by_port: dict[str | None, list[Fact]] = defaultdict(list)
    for fact in state[Facts].of(kind):
        by_port[fact.fields.get("port")].append(fact)
    for port, facts in by_port.items():
        hosts = sorted({fact.fields["host"] for fact in facts if "host" in fact.fields})
        host = hosts[0] if hosts else None
        address = Endpoint(host, int(port)) if host and port and port.isdecimal() else None
        subject = subject_of(state, facts[0], endpoint=address, host=host)
        names = [f"{host}:{port}" if port else host for host in hosts]
        count = sum(fact.lines.count for fact in facts)
        recovered = all(_has_recovered(state, fact) for fact in facts)
        fault = Fault(
            about=f"port:{port}" if port else "hosts",
            summary=f"{series(names) or 'A peer'} {does}, says {subject.process or 'the log'}"
            f"{' (it has answered since)' if recovered else ''}.",
            confidence=CONFIRMED if count > 1 else LIKELY,
            evidence=[Quote(f.lines.last, f"logged {times(f.lines.count)}") for f in facts[:3]],
            subject=subject,
            urgency=max(
                min(fact_urgency(state, fact) for fact in facts),
                Urgency.LATENT if recovered else Urgency.NOW,
            ),
            values={"port": port},
            ties={(Tie.HOST, host) for host in hosts},
        )
        yield fault, address


def _has_recovered(state: State, fact: Fact) -> bool:
    last = fact.lines.last
    return any(
        recovery.fields.get("host") == fact.fields.get("host")
        and recovery.lines.last.source is last.source
        and recovery.lines.last.line > last.line
        for recovery in state[Facts].of("peer-recovered")
    )
