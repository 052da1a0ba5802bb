"""A relaying slurmd cannot turn node names into addresses.

slurmctld sends a broadcast to a few nodes, with the names of the rest, and they pass it on. When
one cannot find an address, the controller blames the node that was not reached. That node answers
the next direct ping, and so it flaps.
"""

from collections import Counter
from collections.abc import Iterator

from diag._daemons import fact_kind
from diag._daemons.advice import Step
from diag._model.diagnosis import Subject
from diag._model.node_sets import expand, fold, short_name
from diag._model.phrases import series
from diag._model.snapshots import ConfigFile
from diag._rules.cause import CONFIRMED, LIKELY, POSSIBLE, Cause, Fault, Quote, subject_of
from diag._rules.effects import FAILS_LOOKUPS, LOSES_NODE, Effect, Level, Tie
from diag._rules.logged import current, grouped, host_of, host_ties, logged
from diag._schedulers.slurm.trackers.relays import RELAY_FAILED, Relays, Route
from diag._state.fact import Fact
from diag._state.state import State
from diag._state.trackers.config import Config
from diag._state.trackers.facts import Facts
from diag._state.trackers.listings import Listings

FORWARDER_FAILED = fact_kind("forwarder-found-no-address")
SENDER_FAILED, UNRESOLVED = fact_kind("sender-found-no-address"), fact_kind("name-unresolved")
DNS_SILENT, RECOVERED = fact_kind("dns-silent"), fact_kind("peer-recovered")
NOT_RESPONDING = fact_kind("peer-not-responding")
JUST_BEFORE = range(1, 5)  # lines from a failed lookup to the complaint that it leads to
ROUNDS = 20  # of the lists of silent nodes, each of which is expanded
_ADD_NAMES = "add the names to DNS or that host's /etc/hosts; this needs no restart."
_RELOAD = "copy the controller's slurm.conf there and restart that slurmd; its jobs survive."
_FIND_RELAY = (
    "Find the relay: after `scontrol setdebug debug3` the controller logs 'Tree sending to' and "
    "its name. That level floods the log and slows a busy controller, so set it back in a minute."
)


def detect(state: State) -> Iterator[Fault]:
    reports = _reported_by_relays(state)
    route = _usual([each for fact in reports for each in state[Relays].routes.get(fact, ())])
    admissions = current(state, FORWARDER_FAILED)
    by_log = grouped(admissions, lambda fact: fact.log)
    host_by_log = {log: host_of(state, facts[0]) for log, facts in by_log.items()}
    hosts = set(host_by_log.values()) - {None}
    only_host = hosts.pop() if len(hosts) == 1 else None  # a trace does not say where it is from
    for host, facts in grouped(admissions, lambda f: host_by_log[f.log] or only_host).items():
        facts.sort(key=lambda fact: fact.log.writer is not None)
        targets = _targets(facts)
        own = [fact for fact in reports if fact["host"] in targets]
        yield _admitted(state, short_name(host) if host else None, facts, own, route)
    admitted = _targets(admissions)
    if rest := [fact for fact in reports if fact["host"] not in admitted]:
        yield _inferred(state, rest)


def _targets(facts: list[Fact]) -> set[str]:
    return {fact["host"] for fact in facts}


def _reported_by_relays(state: State) -> list[Fact]:
    """The controller's complaints, less those where its own lookup failed."""
    facts, routes = state[Facts], state[Relays].routes
    own = {(fact.log, fact["host"]) for fact in facts.ever(SENDER_FAILED)}
    own |= {(fact.log, fact["name"]) for fact in facts.ever(UNRESOLVED)}
    direct = {fact for fact in routes if not any(route.relay for route in routes[fact])}
    reports = current(state, RELAY_FAILED)
    return [fact for fact in reports if (fact.log, fact["host"]) not in own and fact not in direct]


def _usual(routes: list[Route]) -> Route | None:
    relays = Counter(route.relay for route in routes if route.relay).most_common(1)
    return next((route for route in routes if relays and route.relay == relays[0][0]), None)


def _admitted(
    state: State, host: str | None, facts: list[Fact], reports: list[Fact], route: Route | None
) -> Fault:
    """The fault from the relay's own log, which also tells whether its resolver failed first."""
    targets = _targets(facts)
    relay = host or (route.relay if route else None)
    failed = _failed_lookups(state, facts)
    evidence = [*(logged(fact, "its lookup failed") for fact in failed[-1:]), logged(facts[0])]
    evidence += (logged(fact, "the controller blames the target") for fact in reports[:1])
    if failed:
        reason, fix = "its host cannot resolve the names", _ADD_NAMES
    else:
        reason, fix = "they are not in the slurm.conf that it loaded", _RELOAD
    return Fault(
        key_suffix=relay or "",
        shared_key="unresolved" if failed else "unconfigured",
        summary=(
            f"The slurmd on {relay or 'this node'} relays messages to {fold(targets)} and finds no "
            f"address for them: {reason}. Those nodes are not at fault."
        ),
        confidence=CONFIRMED,
        evidence=evidence + ([] if failed else _configuration(state, targets)),
        subject=subject_of(state, facts[0], host=relay),
        facts=facts,
        details=_bystanders(state, targets),
        fix=[("On {host}, " if relay else "On that node, ") + fix],
        values={"target": min(targets)},
        ties=host_ties([*targets, *(fact["name"] for fact in failed)]),
    )


def _failed_lookups(state: State, admissions: list[Fact]) -> list[Fact]:
    """Those of the targets, known by name or, as a NodeAddr may differ, by coming just before."""
    names = {(fact.log, fact["host"]) for fact in admissions}
    places = {(f.log, f.lines.last.line - back) for f in admissions for back in JUST_BEFORE}
    return [
        fact
        for fact in current(state, UNRESOLVED, DNS_SILENT)
        if (fact.log, short_name(fact["name"])) in names
        or (fact.log, fact.lines.last.line) in places
    ]


def _inferred(state: State, facts: list[Fact]) -> Fault:
    """The fault from the controller's log alone, which does not record which hop failed."""
    targets = _targets(facts)
    routes = [route for fact in facts for route in state[Relays].routes.get(fact, ())]
    route, nodes = _usual(routes), fold(targets)
    relays = {each.relay for each in routes if each.relay}
    back = [f for f in state[Facts].ever(RECOVERED) if f["host"] in targets]
    recovered = [Quote(fact.lines.last, "reached another way, it answers") for fact in back[:1]]
    details = [
        "Either the names are missing from the slurm.conf that the relay loaded, or its host "
        "cannot resolve them. The controller's log cannot tell which."
    ]
    if route:
        below = " (or a relay below it)" if _may_be_deeper(state, route) else ""
        summary = (
            f"The slurmd on {route.relay}{below} relays messages to {nodes} and finds no address "
            f"for them. Log in to {route.relay}: the nodes that flap are not at fault."
        )
        evidence = [Quote(route.sent, f"{route.relay} is the relay"), Quote(route.failed)]
        if others := sorted(relays - {route.relay}):
            details.append(f"Messages relayed by {series(others)} failed in the same way.")
    else:
        summary = (
            f"A slurmd that relays messages to {nodes} finds no address for them. "
            "The log does not name it below level debug3."
        )
        evidence = [logged(facts[0])]
    return Fault(
        key_suffix=(route and route.relay) or "",
        summary=summary,
        confidence=LIKELY if route or back else POSSIBLE,
        evidence=evidence + recovered,
        subject=Subject(process="slurmd", host=route.relay if route else None),
        facts=facts,
        details=details + _bystanders(state, targets),
        fix=[] if route else [_FIND_RELAY, *CAUSE.fix],
        values={"target": min(targets)},
        ties=host_ties([*relays, *targets]),
    )


def _may_be_deeper(state: State, route: Route) -> bool:
    """Whether it has more nodes below it than TreeWidth, which it would contact itself."""
    width = state[Config].value("TreeWidth") or ""
    return len(expand(route.below)) > (int(width) if width.isdecimal() else 1)


def _configuration(state: State, targets: set[str]) -> list[Quote]:
    """A file that has the nodes, but was changed after the daemon read it."""
    if not state[Config].node(min(targets)):
        return []
    newer = [f for f in state[Listings].rows(ConfigFile) if f.is_newer_than_loaded]
    return [Quote(file, "changed since slurmd read it") for file in newer[:1]]


def _bystanders(state: State, targets: set[str]) -> list[str]:
    silent = [fact.hosts for fact in current(state, NOT_RESPONDING)[-ROUNDS:]]
    others = {node for nodes in silent if targets.intersection(nodes) for node in nodes} - targets
    if not others:
        return []
    return [
        f"{fold(others)} is reported along with them but has no address error: it is another "
        "matter. A slow node also delays the whole round, so long gaps need not be DNS."
    ]


CAUSE = Cause(
    lookalike="The controller's own lookup failing, and a node that is really down.",
    confirm=(
        "ssh {host} getent hosts {target}  # no answer: the resolver; an answer: slurm.conf",
        Step("getent hosts {target}  # on the relay", when="!host"),
    ),
    fix=(f"If the name does not resolve there, {_ADD_NAMES}", f"If it does, {_RELOAD}"),
    level=Level.HALTED,
    leads_to=(LOSES_NODE, Effect("name-not-resolved", Tie.HOST)),
    is_effect=(FAILS_LOOKUPS,),
)
