"""A peer accepted the connection and went quiet.

The peer's kernel takes the connection, but the program behind it is stopped, hung or overloaded.
The waiting process loses a time-out each time, and if it has one thread it serves nobody meanwhile.
The fault is at the peer.
"""

from collections.abc import Iterator

from diag._daemons import fact_kind
from diag._model.calls import READS, WRITES
from diag._model.dns import DNS_PORT, parse_dns
from diag._model.files import Endpoint
from diag._model.phrases import duration, plural
from diag._model.snapshots import SocketRow
from diag._rules.cause import CONFIRMED, LIKELY, Cause, Fault, Quote, quoted, subject_of
from diag._rules.connection_stalls import Stall, stalls
from diag._rules.effects import DRAINS, LAGS, LOSES_NODE, Level
from diag._rules.logged import current
from diag._rules.peer_trouble import by_port, joined, key_of, logged_trouble, shared_key_of
from diag._rules.resolver import name_service_behind
from diag._state.addresses import Holder, OwnAddresses, holder_of, listed_sockets
from diag._state.state import State
from diag._state.trackers.wait_chains import WaitChains
from diag._state.trackers.waits import TIME_OUT

PEER_TIMED_OUT = fact_kind("peer-timed-out")
PATIENCE = 5.0  # seconds that a healthy peer may take over an answer
NOT_RUNNING = ("T", "t")


def detect(state: State) -> Iterator[Fault]:
    holding_up = list(filter(_holds_up_server, stalls(state)))
    if holding_up:
        yield _quiet_clients(state, holding_up)
    traced = (_quiet_peer(state, stall) for stall in stalls(state) if stall not in holding_up)
    groups = by_port(current(state, PEER_TIMED_OUT))
    logged = [logged_trouble(state, facts, "accepts, but does not answer") for facts in groups]
    for fault, address in logged:
        _add_state_of_peer(state, fault, address)
    yield from joined([fault for fault in traced if fault], [fault for fault, _ in logged])


def _holds_up_server(stall: Stall) -> bool:
    """Whether a server's only thread sat out its time-out on a request that stopped half-way."""
    process, before = stall.process, stall.before
    alone = len(process.tasks) <= 1 and process.born is None
    was_accepted = stall.is_incoming and bool(stall.descriptor.opened)
    cut_short = before.name in READS if before else was_accepted
    return alone and cut_short and stall.was_given_up and not stall.is_outgoing


def _quiet_clients(state: State, clients: list[Stall]) -> Fault:
    worst = max(clients, key=lambda stall: stall.seconds)
    peer, seconds = worst.file.peer, sum(stall.seconds for stall in clients)
    count = sum(stall.timeouts for stall in clients)
    fault = Fault(
        key_suffix="clients",
        does=f"served nobody for {duration(seconds)} while it waited on "
        f"{plural(count, 'client')} that went quiet in mid-request"
        f"{f', such as {peer}' if peer else ''}.",
        confidence=CONFIRMED if count > 1 else LIKELY,
        evidence=_quotes(worst, "only part of a request"),
        subject=subject_of(state, worst.process, fd=worst.descriptor.fd, endpoint=peer),
        fix=["Find those clients and have them repaired; a shorter time-out limits the harm."],
    )
    if peer:
        _add_state_of_peer(state, fault, peer)
    return fault


def _quiet_peer(state: State, stall: Stall) -> Fault | None:
    process, peer, before = stall.process, stall.file.peer, stall.before
    if (
        name_service_behind(state, process, stall.descriptor)
        or (peer.port == DNS_PORT if peer else before and parse_dns(before.data))
        or (peer and OwnAddresses(state, process).listener(peer) is not None)
    ):
        return None
    subject = subject_of(state, process, fd=stall.descriptor.fd, endpoint=peer)
    fault = Fault(
        key_suffix="client" if stall.is_incoming or not peer else key_of(peer),
        shared_key="" if stall.is_incoming else shared_key_of(peer),
        does=f"waits {f'{duration(stall.seconds)} ' if stall.seconds else ''}on "
        f"{peer or f'the peer of fd {subject.fd}'}, which is connected but does not "
        f"{'read' if stall.is_sending else 'answer'}.",
        confidence=CONFIRMED if stall.timeouts > 1 else LIKELY,
        evidence=_quotes(stall, "the request"),
        subject=subject,
    )
    is_stopped = _add_state_of_peer(state, fault, peer)
    # A stopped client with nothing to say is idle.
    is_due = (stall.is_sending or not stall.is_incoming) and stall.seconds >= TIME_OUT
    return fault if (is_stopped and is_due) or _expects_more(stall) else None


def _expects_more(stall: Stall) -> bool:
    """Whether an answer is due. Otherwise, waiting on a connection is what idle programs do."""
    peer, longest = stall.file.peer, stall.call.duration or stall.seconds
    if stall.is_sending:  # pipes and local sockets are blocked-write's
        return bool(peer and peer.port) and longest >= PATIENCE
    has_asked = stall.before.name in WRITES if stall.before else stall.is_unanswered
    if stall.is_incoming or not has_asked:
        return False
    if stall.is_outgoing:
        never = stall.is_unanswered and (stall.timeouts > 0 or longest >= PATIENCE)
        return stall.was_given_up or never
    return stall.was_given_up and longest >= PATIENCE and stall.process.born is None


def _quotes(stall: Stall, remark: str) -> list[Quote]:
    return [*quoted(stall.before, remark), Quote(stall.call, "then nothing")]


def _add_state_of_peer(state: State, fault: Fault, peer: Endpoint | None) -> bool:
    """Say who the peer is and what it does, if a listing has it. True if it is not running."""
    chains, subject = state[WaitChains], fault.subject
    pid = chains.peer_of(subject.pid, subject.fd) if subject.pid and subject.fd else None
    holder = None if pid else holder_of(state, peer) if peer else _stopped_listener(state)
    pid = pid or (holder.pid if holder else None)
    if pid is None or pid == subject.pid:
        return False
    info, doing = chains.process(pid), chains.doing(pid)
    fault.summary += f" That is {holder or chains.name(pid)}{f', which {doing}' if doing else ''}."
    if not info or info.state not in NOT_RUNNING:
        return False
    fault.evidence += [Quote(holder.row, "the peer's socket")] if holder else []
    fault.evidence.append(Quote(info, "the peer's state"))
    fault.confidence, fault.facts = CONFIRMED, ()  # it stands, whatever the log says
    if info.state == "T":
        fault.fix = ["Unless it was stopped on purpose, let the peer go on: `kill -CONT {holder}`."]
        fault.values["holder"] = pid
    return True


def _stopped_listener(state: State) -> Holder | None:
    """A stopped process with callers waiting, for when a log does not give the port."""
    for holder in listed_sockets(state):
        info, row = state[WaitChains].process(holder.pid), holder.row
        queued = isinstance(row, SocketRow) and row.unread and row.file.state == "LISTEN"
        if queued and info and info.state in NOT_RUNNING:
            return holder
    return None


CAUSE = Cause(
    lookalike="Idle waiting on listeners, or on a connection with no request outstanding.",
    confirm=(
        "ss -tanp",
        "ps -eo pid,stat,wchan:20,cmd | awk '$2 ~ /[TD]/'",
    ),
    fix=("Run `diag attach` on the peer to see what holds it up, and what to do about it.",),
    level=Level.OUTCOME,
    leads_to=(LAGS, DRAINS),
    is_effect=(LOSES_NODE,),
)
