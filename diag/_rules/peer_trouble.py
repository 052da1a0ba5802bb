"""Trouble with a peer as logs tell it."""

from collections.abc import Iterable

from diag._daemons import fact_kind, profiles
from diag._model.files import FIRST_EPHEMERAL, Endpoint
from diag._model.node_sets import short_name
from diag._model.phrases import series
from diag._rules.cause import CONFIRMED, LIKELY, Fault, subject_of
from diag._rules.logged import grouped, line_count, logged
from diag._state.fact import Fact
from diag._state.state import State
from diag._state.trackers.facts import Facts
from diag._state.trackers.recovery import Course, Recovery

QUERY_FAILED = fact_kind("query-failed")


def key_of(peer: Endpoint) -> str:
    """The key's suffix: by port, because many nodes with one service down are one fault."""
    return f"port:{peer.port}" if peer.port else peer.host


def shared_key_of(peer: Endpoint | None) -> str:
    """The same for all of one host's ports that are picked anew for each connection or job."""
    return f"host:{peer.host}" if peer and (peer.port or 0) >= FIRST_EPHEMERAL else ""


def service_at(port: int | None) -> str:
    """The daemon that usually listens on a port, in brackets after a space; "" if none does."""
    names = [each.name for each in profiles() if port in each.ports]
    return f" ({names[0]}'s port)" if len(names) == 1 else ""


def by_port(facts: Iterable[Fact]) -> Iterable[list[Fact]]:
    """A group for each port that they name, and one for those that name none."""
    return grouped(facts, lambda fact: fact.fields.get("port")).values()


def logged_trouble(state: State, facts: list[Fact], does: str) -> tuple[Fault, Endpoint | None]:
    """The fault that facts about one port state, and one address that it is about."""
    port = next((fact.number("port") for fact in facts if "port" in fact.fields), None)
    hosts = sorted({host for fact in facts for host in fact.hosts or _asked(state, fact)})
    address = Endpoint(hosts[0], port) if hosts and port else None
    subject = subject_of(state, facts[0], endpoint=address, hosts=hosts)
    names = subject.hosts
    if port and hosts:
        names = f"{hosts[0]}:{port}" if len(hosts) == 1 else f"Port {port} on {names}"
        names += service_at(port)
    services = {fact.fields["service"] for fact in facts if "service" in fact.fields}
    names = names or series(sorted(services)) or "A peer"
    is_back = all(state[Recovery].course_of(fact) is Course.FLAPPING for fact in facts)
    is_node = any(subject.host in fact.hosts and "role" in fact.fields for fact in facts)
    fault = Fault(
        key_suffix=f"port:{port}" if port else "hosts",
        shared_key=shared_key_of(address),
        summary=f"{names} {does}, says {subject.process or 'the log'}"
        f"{' (it has answered since)' if is_back else ''}.",
        confidence=CONFIRMED if line_count(facts) > 1 else LIKELY,
        evidence=[logged(fact) for fact in facts[:3]],
        subject=subject,
        facts=facts,
        values={"port": port, **({"node": short_name(hosts[0])} if is_node else {})},
        peers=services,
    )
    return fault, address


def _asked(state: State, fact: Fact) -> list[str]:
    """The host of the failed query on the line above, of which this line gives the reason."""
    line = fact.lines.last
    queries = (
        each for each in state[Facts].ever(QUERY_FAILED) if each.lines.last.source is line.source
    )
    return [each["host"] for each in queries if each.lines.last.line == line.line - 1]


def joined(traced: list[Fault], said: list[Fault]) -> list[Fault]:
    """Both lists, with one key where a daemon logs a peer by name and calls it by address."""
    by_name = next((fault for fault in said if not fault.subject.endpoint), None)
    for fault in traced:
        is_logged = any(fault.key_suffix == other.key_suffix for other in said)
        if by_name and not is_logged and fault.subject.process == by_name.subject.process:
            fault.key_suffix = by_name.key_suffix
    return [*said, *traced] if by_name else [*traced, *said]
