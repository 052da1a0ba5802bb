"""Connections to a peer are refused or time out.

Nothing listens at the address, or packets to it are lost. With a non-blocking connect no call
fails: the error arrives inside a getsockopt(SO_ERROR) that returns 0.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from diag._daemons import fact_kind, is_daemon, profile_named, profiles
from diag._daemons.advice import Step
from diag._daemons.loading import loaded
from diag._model.logs import LogLine
from diag._model.node_sets import short_name
from diag._model.phrases import duration, pace, times
from diag._model.snapshots import DescriptorRow
from diag._model.source import seconds_between
from diag._rules.cause import (
    CONFIRMED,
    LIKELY,
    POSSIBLE,
    Cause,
    Fault,
    Quote,
    Urgency,
    subject_of,
)
from diag._rules.consequences import is_failing_exit
from diag._rules.contacts import covering, failed_contacts
from diag._rules.effects import DIES, DRAINS, LOSES_NODE, Effect, Level, Tie
from diag._rules.logged import after_all, current, logged, urgency_of
from diag._rules.peer_trouble import (
    by_port,
    joined,
    key_of,
    logged_trouble,
    service_at,
    shared_key_of,
)
from diag._state.fact import Fact
from diag._state.state import State
from diag._state.trackers.config import Config
from diag._state.trackers.connections import Connections, Peer
from diag._state.trackers.facts import STARTED, Facts
from diag._state.trackers.listings import Listings
from diag._state.trackers.recovery import Recovery
from diag._state.trackers.roll_call import RollCall
from diag._state.trackers.waits import Waits

REASONS = {
    "ECONNREFUSED": "the connection is refused, so nothing listens there",
    "ENOENT": "that socket does not exist",
    "ETIMEDOUT": "the connection times out",
    "EHOSTUNREACH": "there is no route to that host",
    "EHOSTDOWN": "that host is down",
    "ENETUNREACH": "there is no route to that network",
}
CONNECTION_FAILED, PEER_TIMED_OUT = fact_kind("connection-failed"), fact_kind("peer-timed-out")
NOT_RESPONDING = fact_kind("peer-not-responding")
RELAY_FAILED = fact_kind("relay-found-no-address")
LINK_DOWN, REGISTRATION_FAILED = fact_kind("link-down"), fact_kind("registration-failed")
ONE_TRY = 15  # seconds that a node takes over one attempt to register, at most
HANGING = 3  # seconds in a connect
MANY_FOR_A_PATH, MANY_BEFORE_SUCCESS = 10, 50  # failures
START_UP = 3  # refusals that are usual while daemons start together
NO_BACK_OFF = 20  # attempts a second
_LOG_IN = "Log in to that node, and run `diag attach` on its daemon or start it."
_FROM_THE_CONTROLLER = (
    "On the controller, run `diag check --node {host}`, which tells a filtered port from a wrong "
    "address."
)
# Libraries try these in case they are there. Those that authenticate have causes of their own.
_OPTIONAL = re.compile(
    r"nscd|/sss/|nslcd|winbind|/systemd/|dbus|/bus$|/dev/log|X11|pulse|avahi|gssproxy|kcm|"
    r"munge|sack\.socket|setrans|rpcbind|agent|lwsm"
)


def detect(state: State) -> Iterator[Fault]:
    said = [_logged(state, facts) for facts in _failures_by_peer(state)]
    peers = sorted(state[Connections].failing.values(), key=lambda peer: -peer.failures.count)
    traced = [
        *(_fault(state, peer) for peer in peers if _counts(peer) and not _is_a_fallbacks(peer)),
        *_hanging(state),
    ]
    tried, others = failed_contacts(state), []
    for fault in (
        *joined(traced, said),
        *_silent_nodes(state, {short_name(row.host) for row in tried}),
    ):
        if tried and (same := covering(state, fault, tried)):
            same.evidence += fault.evidence[:1]
        else:
            others.append(fault)
    yield from (*dict.fromkeys(tried.values()), *others)


def _failures_by_peer(state: State) -> Iterator[list[Fact]]:
    registering = {fact.lines.last for fact in state[Facts].ever(REGISTRATION_FAILED)}
    others = (f for f in current(state, CONNECTION_FAILED) if f.lines.last not in registering)
    yield from by_port([*others, *current(state, REGISTRATION_FAILED)])
    # Only the first line of an outage names the peer, so it is needed even if it seems over.
    links = defaultdict(list)
    for fact in current(state, LINK_DOWN):
        links[fact.log].append(fact)
    yield from (links[log] for log in sorted(links, key=lambda log: not is_daemon(log.daemon)))


def _logged(state: State, facts: list[Fact]) -> Fault:
    fault, _ = logged_trouble(state, facts, "cannot be reached")
    named = [fact for fact in facts if fact.hosts or fact.kind is not LINK_DOWN]
    fault.is_unplaced = not named
    endings = [_connection(state, fact) or _controllers_start(state, fact) for fact in named]
    fault.ending = after_all(facts, endings[0]) if endings and all(endings) else None
    return fault


def _connection(state: State, fact: Fact) -> DescriptorRow | None:
    """A live connection to the peer. A link has one peer, so its port is enough."""
    port, hosts = fact.fields.get("port"), {*fact.hosts, fact.fields.get("address")}
    for listing in state[Listings].current if port else ():
        for row in listing.rows if listing.source.live else ():
            peer = row.file.peer if row.file.state == "ESTABLISHED" else None
            if peer and str(peer.port) == port and (fact.kind is LINK_DOWN or peer.host in hosts):
                return row
    return None


def _controllers_start(state: State, fact: Fact) -> LogLine | None:
    """The start of a node's controller, if the node's tries to register stopped failing then."""
    profile = profile_named(fact.daemon) if fact.kind is REGISTRATION_FAILED else None
    for start in state[Facts].ever(STARTED) if profile else ():
        delay = seconds_between(fact.lines.last, start.lines.last) or 0
        has_run = (state[Recovery].age_of(start) or 0) > ONE_TRY
        if profile and start.daemon == profile.controller and 0 < delay <= ONE_TRY and has_run:
            return start.lines.last
    return None


def _hanging(state: State) -> Iterator[Fault]:
    for stuck in state[Waits].blocked:
        address, seconds = stuck.call.address, stuck.seconds or 0
        hangs = seconds >= HANGING or stuck.ends_the_input
        if stuck.call.name == "connect" and address and address.port and hangs:
            yield Fault(
                key_suffix=key_of(address),
                shared_key=shared_key_of(address),
                does=f"gets no answer to its connect to {address}"
                f"{f' after {duration(seconds)}' if seconds else ''}: packets are being dropped.",
                confidence=LIKELY if seconds or stuck.is_all_there_is else POSSIBLE,
                evidence=[Quote(stuck.call)],
                subject=subject_of(state, stuck.task.process, endpoint=address, host=address.host),
                values={"port": address.port},
            )


def _silent_nodes(state: State, tried: set[str]) -> Iterator[Fault]:
    """Nodes that a controller has given up on, where it logs no reason."""
    facts = sorted(current(state, NOT_RESPONDING), key=lambda fact: fact.lines.last.time or 0)
    reported = {short_name(host): fact for fact in facts for host in fact.hosts}
    down = {host: f for host, f in reported.items() if not state[Recovery].ending_for(f, host)}
    reasons = current(state, CONNECTION_FAILED, PEER_TIMED_OUT, RELAY_FAILED)
    explained = tried | {
        short_name(fact["host"])
        for fact in reasons
        if not down or urgency_of(state, fact) < Urgency.OVER
    }
    if silent := {host: f for host, f in (down or reported).items() if host not in explained}:
        fact = next(iter(silent.values()))
        subject = subject_of(state, fact, hosts=silent)
        yield Fault(
            key_suffix="nodes",
            summary=f"{subject.hosts} {'does' if len(silent) == 1 else 'do'} not respond to "
            f"{fact.daemon or 'the server'}{_where(state, fact, list(silent))}, and the log does "
            "not say why.",
            confidence=POSSIBLE,
            evidence=[logged(fact)],
            subject=subject,
            facts=list(dict.fromkeys(silent.values())),
            confirm=["ping -c 1 {host}"],
            fix=[_FROM_THE_CONTROLLER if subject.host in state[RollCall].own_nodes else _LOG_IN],
            values={"node": subject.host},
        )


def _where(state: State, fact: Fact, nodes: list[str]) -> str:
    """The address and the port at which the controller looks for a node, as far as is known."""
    own = next((each for each in profiles() if each.controller == fact.daemon), None)
    line = state[Config].node(nodes[0])
    words = dict(word.lower().partition("=")[::2] for word in line.value.split()) if line else {}
    port = (
        own
        and own.port_setting
        and (words.get("port") or state[Config].value(own.port_setting) or own.ports[0])
    )
    name = words.get("nodeaddr", nodes[0])
    address = state[Config].address_of(name) or (name if name != nodes[0] else None)
    place = f" at {address}" if address and len(nodes) == 1 and "[" not in address else ""
    return place + (f" on port {port}" if str(port).isdecimal() else "")


def _counts(peer: Peer) -> bool:
    """Whether these failures are a fault, and not a probe or a peer that was still starting."""
    failures, address = peer.failures, peer.address
    optional = address.port is None and _OPTIONAL.search(address.host)
    has_fallback = peer.bypassed or peer.was_bypassed  # the trace may end just before it
    if peer.error not in REASONS or has_fallback or optional:
        return False
    if peer.reached:
        return failures.count >= MANY_BEFORE_SUCCESS and _hammers(peer)
    gives_up = any(map(is_failing_exit, peer.after))
    if peer.error == "ENOENT":
        return gives_up or failures.count >= MANY_FOR_A_PATH
    # Programs try IPv6 first, so a trace may just stop short of the fallback.
    may_fall_back = ":" in address.host and failures.count == 1
    is_all = peer.task.process.trace.is_filled_by(failures.count) and not may_fall_back
    return failures.count >= START_UP or peer.error == "ETIMEDOUT" or gives_up or is_all


def _is_a_fallbacks(peer: Peer) -> bool:
    return any(peer.task.process.name in each.fallbacks for each in loaded().values())


def _hammers(peer: Peer) -> bool:
    return peer.failures.count > START_UP and (peer.failures.rate or 0) >= NO_BACK_OFF


def _fault(state: State, peer: Peer) -> Fault:
    failures, address = peer.failures, peer.address
    host, path = (address.host, None) if address.port else (None, address.host)
    rate = pace(peer.task.process.trace.rate_of(failures))
    retries = f" It retries with no back-off{rate}." if _hammers(peer) else ""
    evidence = [Quote(failures.last, f"failed {times(failures.count)}")]
    if peer.attempt is not failures.last:
        evidence.insert(0, Quote(peer.attempt, "the outcome comes later"))
    return Fault(
        key_suffix=key_of(address),
        shared_key=shared_key_of(address),
        does=f"cannot reach {address}{service_at(address.port)}: {REASONS[peer.error]}.{retries}",
        confidence=CONFIRMED if failures.count >= START_UP else LIKELY,
        evidence=evidence,
        subject=subject_of(state, peer.task.process, endpoint=address, host=host, path=path),
        ending=peer.reached,
        confirm=["ls -l {path}", "ss -xlp | grep -F -e {socket}"] if path else [],
        values={"port": address.port, "socket": path},
    )


CAUSE = Cause(
    lookalike="A fallback address that works, and a refusal or two during a restart.",
    confirm=(
        "nc -vz -w 3 {host} {port}",
        Step("getent hosts {host}", when="!port"),
    ),
    fix=(
        "Read that service's own log to see why it is down. Unless it was stopped on purpose, "
        "start it.",
        "If it is running, correct the address in the configuration, or the firewall or route.",
    ),
    level=Level.OUTCOME,
    leads_to=(
        DIES,
        Effect("resolver-loop", Tie.THREAD),
        DRAINS,
        Effect("scheduler-limit"),
    ),
    is_effect=(LOSES_NODE,),
)
