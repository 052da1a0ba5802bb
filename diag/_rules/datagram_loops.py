"""Finds datagrams that go round in circles. Shared by the causes that are about them."""

from collections.abc import Iterator
from dataclasses import dataclass

from diag._daemons import fact_kind
from diag._model.files import Endpoint
from diag._rules.logged import current
from diag._state.addresses import OwnAddresses, holder_of
from diag._state.fact import Fact
from diag._state.state import State
from diag._state.tasks import Process
from diag._state.trackers.datagrams import WAKE_UP, Datagrams, Flow
from diag._state.trackers.facts import Facts
from diag._state.trackers.listings import Listings
from diag._state.trackers.recovery import Course, Recovery

FORWARDING_TO, MESSAGE_HANDLED = fact_kind("forwarding-to"), fact_kind("message-handled")
MANY = 10
MANY_LOGGED = 50
RECURRING = 4  # times that each different message is sent, on average
MOSTLY = 0.8
STORM = 20  # updates a second for one name; a real node sends one in minutes


@dataclass(frozen=True)
class Circuit:
    """A process sends to `target`, and receives what may be the same messages."""

    sent: Flow
    received: Flow
    target: Endpoint
    proof: str | None  # why the two flows are known to join up; None if only suspected


def _relentless(state: State) -> Iterator[tuple[Flow, Endpoint, list[Flow]]]:
    """Each flow whose sends follow straight on receives, with what its process receives."""
    datagrams = state[Datagrams]
    for sent in datagrams.sent.values():
        calls = sent.calls
        enough = calls.count >= MANY or sent.process.trace.is_filled_by(calls.count)
        is_prompt = sent.prompt * 2 >= calls.count
        if sent.peer and enough and is_prompt and (calls.last.result or 0) > WAKE_UP:
            flows = [flow for flow in datagrams.received.values() if flow.process is sent.process]
            yield sent, sent.peer, [flow for flow in flows if flow.calls.count * 2 >= calls.count]


def self_loops(state: State) -> Iterator[Circuit]:
    listings = state[Listings]
    for sent, target, inflows in _relentless(state):
        if _is_one_exchange(state, sent, inflows):
            continue
        own = OwnAddresses(state, sent.process)
        sender = listings.file(sent.process, sent.descriptor).local
        for received in inflows:
            proof: str | None
            bound, origin = listings.file(sent.process, received.descriptor).local, received.peer
            # Peers that all use one port, as NTP does, look alike unless the host is its own.
            from_itself = sender and origin and origin.port == sender.port
            if from_itself and origin and (origin.port != target.port or own.is_local(target)):
                proof = f"{origin.port} is its own fd {sent.descriptor.fd}"
            elif own.reaches(target, bound):
                proof = f"fd {received.descriptor.fd} is bound to {bound}"
            elif not sender and not bound and target.is_loopback and _echoes(sent, received):
                proof = None
            else:
                continue
            yield Circuit(sent, received, target, proof)
            break


def _is_one_exchange(state: State, sent: Flow, inflows: list[Flow]) -> bool:
    """Whether its few messages are seen to come to an end: with a reply, or in a real wait."""
    datagrams = state[Datagrams]
    origins = {flow.peer for flow in inflows} - {sent.peer}
    is_answered = any((sent.process, origin) in datagrams.sent for origin in origins)
    return sent.calls.count < MANY and (is_answered or all(map(datagrams.has_rested, inflows)))


def cycles(state: State) -> Iterator[Circuit]:
    """Circuits where the same few messages come back from the host that they are sent to."""
    looping = {circuit.sent for circuit in self_loops(state)}
    for sent, target, inflows in _relentless(state):
        if sent in looping or not _recurs(sent):
            continue
        sender = state[Listings].file(sent.process, sent.descriptor).local
        for received in inflows:
            origin = received.peer
            if not origin or origin == target or received.descriptor is sent.descriptor:
                continue  # request and reply
            holders = holder_of(state, origin), holder_of(state, target)
            pids = {holder.pid for holder in holders if holder}
            if _is_mirrored(state, sent, sender, origin):
                yield Circuit(sent, received, target, "the other trace forwards them back")
            elif all(holders) and len(pids) == 1:
                yield Circuit(sent, received, target, f"{holders[0]} holds both ports")
            elif len(pids) < 2 and _echoes(sent, received):
                yield Circuit(sent, received, target, None)


def _recurs(sent: Flow) -> bool:
    return sent.calls.count >= max(MANY, RECURRING * len(sent.shapes))


def _echoes(sent: Flow, received: Flow) -> bool:
    """Whether the same few messages come from the host they are sent to, and never as a reply."""
    target, origin, count = sent.peer, received.peer, sent.calls.count
    if not target or not origin or origin == target or received.descriptor is sent.descriptor:
        return False
    one_host = origin.host == target.host or (target.is_loopback and origin.host == "127.0.0.1")
    return one_host and _recurs(sent) and sent.prompt > MOSTLY * count


def _is_mirrored(state: State, sent: Flow, sender: Endpoint | None, origin: Endpoint) -> bool:
    """Whether another traced process receives from this one, and sends it its input."""
    for other, _, inflows in _relentless(state):
        local = state[Listings].file(other.process, other.descriptor).local
        sources = {flow.peer.port for flow in inflows if flow.peer}
        if other.process is not sent.process and local and local.port == origin.port:
            return bool(sender and sender.port in sources)
    return False


def runaway_turns(state: State, process: Process) -> int:
    """How many messages the process was seen to send round a loop."""
    circuits = (*self_loops(state), *cycles(state))
    return sum(each.sent.calls.count for each in circuits if each.sent.process is process)


def logged_storms(state: State) -> list[tuple[Fact, Fact]]:
    """For each log that forwards and handles one name at a furious rate: those two facts."""
    forwards = {
        fact.lines.last.source: fact
        for fact in state[Facts].ever(FORWARDING_TO)
        if state[Recovery].course_of(fact) is not Course.ENDED
    }
    storms = {
        fact.lines.last.source: fact
        for fact in current(state, MESSAGE_HANDLED)
        if fact.lines.count >= max(MANY_LOGGED, STORM * (fact.lines.seconds or 0))
    }
    return [(forwards[source], storm) for source, storm in storms.items() if source in forwards]


def storm_is_shared(state: State) -> bool:
    """Whether a storm in a log takes a second daemon, since this one does not feed itself."""
    storms = logged_storms(state)
    traced = state.has_calls
    return not any(self_loops(state)) and (len(storms) > 1 or (bool(storms) and traced))
