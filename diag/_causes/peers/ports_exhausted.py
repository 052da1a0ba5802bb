"""No ephemeral or reserved source port is left.

Every outgoing connection needs a source port, and keeps it for a minute after closing. NFS and some
schedulers need one of the 512 reserved ports, which run out much sooner.
"""

from collections.abc import Iterator

from diag._daemons import fact_kind
from diag._model.diagnosis import Subject
from diag._model.files import FIRST_UNRESERVED
from diag._model.phrases import times
from diag._rules.cause import CONFIRMED, LIKELY, Cause, Fault, Quote, subject_of
from diag._rules.effects import Effect, Level, Tie
from diag._rules.logged import current
from diag._state.state import State
from diag._state.trackers.binds import Binds
from diag._state.trackers.connections import Connections

WHOLE_RANGE = 400  # of the 424 to 512 ports that bindresvport tries
REPEATED, MANY_BEFORE_SUCCESS = 3, 10
EXHAUSTED = fact_kind("ports-exhausted")
RESERVED, EPHEMERAL = "reserved", "ephemeral"
ADVICE = {
    RESERVED: (
        "reserved source port (below 1024)",
        "ss -tanp 'sport < :1024'",
        "Find what holds those ports, and have it let go. Ending it loses its work.",
    ),
    EPHEMERAL: (
        "ephemeral source port",
        "ss -s; sysctl net.ipv4.ip_local_port_range",
        "Make the client reuse its connections, or widen net.ipv4.ip_local_port_range.",
    ),
}


def detect(state: State) -> Iterator[Fault]:
    for search in state[Binds].searches:
        calls, ports = search.calls, {address.port for address in search.addresses}
        if search.found and (search.same_socket or calls.count <= len(ports)):
            continue
        subject = subject_of(state, search.task.process)
        if 0 in ports and not search.found:
            yield _fault(subject, EPHEMERAL, Quote(calls.last, "any port would have done"))
        elif len(ports) >= WHOLE_RANGE:
            are_reserved = all(port and port < FIRST_UNRESERVED for port in ports)
            kind = RESERVED if are_reserved else EPHEMERAL
            yield _fault(subject, kind, Quote(calls.last, f"{len(ports)} ports tried"))
    for peer in state[Connections].failing.values():
        # Without IPv6, connects to its addresses fail in the same way.
        if peer.error == "EADDRNOTAVAIL" and ":" not in peer.address.host and not peer.bypassed:
            failures, trace = peer.failures, peer.task.process.trace
            enough = 1 if trace.is_filled_by(failures.count) else REPEATED
            if failures.count >= (MANY_BEFORE_SUCCESS if peer.reached else enough):
                subject = subject_of(state, peer.task.process, endpoint=peer.address)
                yield _fault(subject, EPHEMERAL, Quote(failures.last, times(failures.count)))
    for fact in current(state, EXHAUSTED):
        kind = RESERVED if "reserv" in fact.lines.last.message.lower() else EPHEMERAL
        quote = Quote(fact.lines.last, times(fact.lines.count))
        fault = _fault(subject_of(state, fact), kind, quote)
        fault.confidence, fault.facts = LIKELY, [fact]
        yield fault


def _fault(subject: Subject, kind: str, quote: Quote) -> Fault:
    port, confirm, fix = ADVICE[kind]
    return Fault(
        key_suffix=kind,
        does=f"finds no free {port}, so it cannot connect out.",
        confidence=CONFIRMED,
        evidence=[quote],
        subject=subject,
        confirm=[confirm],
        fix=[fix],
        values={"reserved": kind == RESERVED},
    )


CAUSE = Cause(
    lookalike="Retries that find a free port in the end.",
    confirm=(
        "ss -s",
        "ss -tanp 'sport < :1024'",
    ),
    fix=(
        "Have whatever holds the ports reuse its connections, or widen the range. Ending it loses "
        "its work.",
    ),
    level=Level.FAILING,
    leads_to=(
        Effect("authentication-failed"),
        Effect("peer-unreachable", Tie.ENDPOINT),
    ),
)
