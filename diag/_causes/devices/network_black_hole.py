"""Connections open, but the data sent on them is never acknowledged.

Small packets pass and large ones vanish, as when the MTU differs along the way or a firewall drops
the ICMP that would say so. Pings and status requests work, and anything larger times out.
"""

from collections import defaultdict
from collections.abc import Iterator

from diag._daemons import fact_kind
from diag._model.diagnosis import Subject
from diag._model.files import Endpoint
from diag._model.snapshots import SocketRow
from diag._rules.cause import LIKELY, POSSIBLE, Cause, Fault, Quote
from diag._rules.effects import LOSES_NODE, Level, Tie
from diag._rules.logged import current, host_ties, logged
from diag._state.identity import full_name
from diag._state.state import State
from diag._state.trackers.config import Config
from diag._state.trackers.listings import Listings

PEER_TIMED_OUT = fact_kind("peer-timed-out")
# A peer that merely does not read takes in far more than this before the sender's queue grows.
ONE_PACKET, FIRST_WINDOW = 1200, 16_000


def detect(state: State) -> Iterator[Fault]:
    stuck: dict[Endpoint, list[SocketRow]] = defaultdict(list)
    for row in state[Listings].rows(SocketRow):
        peer, is_small = row.file.peer, ONE_PACKET <= row.unsent <= FIRST_WINDOW
        if peer and peer.port and is_small and not peer.is_loopback:
            stuck[peer].append(row)
    for peer, rows in stuck.items():
        said = [f for f in current(state, PEER_TIMED_OUT) if _may_be(state, f["host"], peer)]
        if (has_stayed := _has_stayed(rows)) or said:
            name = next((f["host"] for f in said), None)
            owner = next((row for row in rows if row.pid), rows[-1])
            yield Fault(
                key_suffix=peer.host,
                shared_key="hosts",
                summary=f"{f'{name} ({peer})' if name else peer} takes connections, but does not "
                f"acknowledge the {rows[-1].unsent:,} bytes sent to it: large packets are lost.",
                confidence=LIKELY if said and has_stayed else POSSIBLE,
                evidence=[*(Quote(row, "stuck in Send-Q") for row in rows[:2]), *map(logged, said)],
                subject=Subject(
                    process=full_name(owner.process), endpoint=str(peer), host=name or peer.host
                ),
                ties={(Tie.ENDPOINT, str(peer)), *host_ties([name])},
            )


def _may_be(state: State, name: str, peer: Endpoint) -> bool:
    """Whether a name that timed out is this peer's, as far as the input can tell."""
    return bool(name) and state[Config].address_of(name) in (None, peer.host)


def _has_stayed(rows: list[SocketRow]) -> bool:
    """Whether one connection's data was there at two looks, or outlasted the sender's patience."""
    seen = [(row.file.local, row.unsent) for row in rows]
    was_given_up = any(row.file.state in ("FIN_WAIT1", "CLOSING", "LAST_ACK") for row in rows)
    return len(set(seen)) < len(seen) or (was_given_up and len(rows) > 1)


CAUSE = Cause(
    lookalike="peer-stalled, where the peer has the data and does not answer.",
    confirm=(
        "ping -c 2 -M do -s 1400 {host}",
        "ping -c 2 -M do -s 8000 {host}  # silence, where the first is answered, confirms it",
        "ip link",
    ),
    fix=("Give both hosts, and every switch between them, the same MTU, and let ICMP through.",),
    level=Level.HALTED,
    leads_to=(LOSES_NODE,),
)
