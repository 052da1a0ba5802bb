"""A socket's receive buffer or listen queue overflows.

Messages or connections come faster than the process takes them, and the kernel throws the rest
away. Senders see time-outs, or nothing at all, and the process logs no error.
"""

from collections import defaultdict
from collections.abc import Iterator

from diag._daemons import fact_kind
from diag._model.diagnosis import Subject
from diag._model.phrases import plural
from diag._model.snapshots import SocketRow
from diag._rules.cause import CONFIRMED, LIKELY, Cause, Fault, Quote
from diag._rules.effects import LAGS, SPINS, STALLS, Level
from diag._rules.logged import current, logged
from diag._state.identity import full_name
from diag._state.state import State
from diag._state.trackers.listings import Listings

OVERFLOWED = fact_kind("listen-queue-overflowed")
NEARLY_FULL = 200_000  # bytes; Linux gives a socket 212,992 unless it asks for more


def detect(state: State) -> Iterator[Fault]:
    looks = defaultdict(list)
    for row in state[Listings].rows(SocketRow):
        is_its_own = not state.capture or state.is_target(row.pid)
        if row.file.local and row.file.local.port and not row.file.peer and is_its_own:
            looks[row.file.protocol, row.file.local, row.pid, row.fd].append(row)
    for rows in looks.values():
        yield from _listed(rows[0], rows[-1])
    for fact in current(state, OVERFLOWED):
        yield Fault(
            key_suffix=f"port:{fact['port']}",
            summary=f"The kernel finds the listen queue of port {fact['port']} full.",
            confidence=LIKELY,
            evidence=[logged(fact)],
            facts=[fact],
            values={"port": fact["port"]},
        )


def _listed(first: SocketRow, last: SocketRow) -> Iterator[Fault]:
    lost = 0 if first.dropped is None else (last.dropped or 0) - first.dropped
    port = last.file.local and last.file.local.port
    if lost > 0:
        does = f"lost {plural(lost, 'datagram')} on port {port}: its receive buffer is full."
    elif last.file.protocol == "udp" and last.unread >= NEARLY_FULL and last.dropped:
        does = f"has a full receive buffer on port {port}, and has lost datagrams."
    elif last.file.state == "LISTEN" and last.unread > last.unsent > 0:
        does = f"has a full listen queue on port {port}, so new connections are dropped."
    else:
        return
    yield Fault(
        key_suffix=f"port:{port}",
        does=does,
        confidence=CONFIRMED if lost > 0 else LIKELY,
        evidence=[Quote(row) for row in dict.fromkeys((first, last))],
        subject=Subject(process=full_name(last.process), pid=last.pid),
        values={"port": port},
    )


CAUSE = Cause(
    lookalike="An old count of drops that does not grow.",
    confirm=("ss -tulnpm sport = :{port}",),
    fix=(
        "See first why the process falls behind: a larger buffer helps only with bursts.",
        "For those, raise net.core.rmem_max (datagrams) or net.core.somaxconn (connections), and "
        "the process's own setting for the size.",
    ),
    level=Level.OUTCOME,
    is_effect=(STALLS, LAGS, SPINS),
)
