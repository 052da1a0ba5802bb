"""A name server does not answer.

The resolver sends a query and waits out its time-out, five seconds by default for each server and
try. A daemon that resolves in its main thread serves nobody meanwhile. Reverse lookups of clients
are a frequent trigger.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from diag._daemons import fact_kind
from diag._daemons.advice import Step
from diag._model.calls import WRITES
from diag._model.dns import DNS_PORT, parse_dns
from diag._model.files import Endpoint
from diag._model.phrases import duration, plural, times, who
from diag._rules.cause import CONFIRMED, LIKELY, POSSIBLE, Cause, Fault, Quote, quoted, subject_of
from diag._rules.effects import DIES, FAILS_LOOKUPS, LOSES_NODE, STALLS, Effect, Level
from diag._rules.logged import current, logged
from diag._rules.resolver import resolver_settings
from diag._state.state import State
from diag._state.tasks import Process
from diag._state.trackers.listings import Listings
from diag._state.trackers.lookups import Lookups
from diag._state.trackers.waits import TIME_OUT, Wait, Waits

SILENT = fact_kind("dns-silent")


def detect(state: State) -> Iterator[Fault]:
    yield from _traced(state)
    for fact in current(state, SILENT):
        subject, name = subject_of(state, fact), fact["name"]
        took = f" took {duration(float(fact['seconds']))}" if fact["seconds"] else " timed out"
        yield Fault(
            key_suffix="dns",
            is_unplaced=True,
            summary=f"A name server does not answer {subject.process or 'the daemon'}: a lookup"
            f"{f' of {name}' if name else ''}{took}.",
            confidence=LIKELY,
            evidence=[logged(fact), *resolver_settings(state, "nameserver")],
            subject=subject,
            facts=[fact],
            values={"name": name},
        )


def _traced(state: State) -> Iterator[Fault]:
    for wait in state[Waits]:
        if wait.timeouts and (wait.longest.duration or 0) >= TIME_OUT:
            lost = f"{duration(wait.seconds)} in {plural(wait.timeouts, 'time-out')}"
            yield from _waiting(state, wait, lost)
        elif wait.blocked and wait.seconds >= TIME_OUT:
            yield from _waiting(state, wait, f"{duration(wait.seconds)} so far")
        elif wait.blocked and wait.blocked.ends_the_input:
            yield from (replace(f, confidence=POSSIBLE) for f in _waiting(state, wait, "time"))
    for server in state[Lookups].servers.values():  # an event loop does not wait on one socket
        queries = server.queries
        if not server.replies and not server.refusals and (queries.seconds or 0) >= TIME_OUT:
            evidence = [Quote(queries.first, f"sent {times(queries.count)}, never answered")]
            lost = f"{duration(queries.seconds or 0)} so far"
            fault = _fault(state, server.task.process, server.address, server.name, lost, evidence)
            yield replace(fault, confidence=LIKELY)


def _waiting(state: State, wait: Wait, lost: str) -> Iterator[Fault]:
    """The fault, if the wait is for a name server."""
    process, descriptor, before = wait.task.process, wait.descriptor, wait.before
    message = parse_dns(before.data) if before else None
    asked = before if before and before.name in WRITES else None
    peer = state[Listings].file(process, descriptor).peer or (before.address if before else None)
    if peer.port == DNS_PORT if peer else (asked and message and not message.is_reply):
        evidence = [*quoted(asked, "the query"), Quote(wait.longest, "no answer")]
        yield _fault(state, process, peer, message.name if message else "", lost, evidence)


def _question(name: str) -> str:
    if reverse := re.match(r"(\d+)\.(\d+)\.(\d+)\.(\d+)\.in", name):
        return f" the reverse lookup of {'.'.join(reversed(reverse.groups()))}"
    return f" the query for {name}" if name else ""


def _fault(
    state: State,
    process: Process,
    server: Endpoint | None,
    name: str,
    lost: str,
    evidence: list[Quote],
) -> Fault:
    subject, host = subject_of(state, process, endpoint=server), server.host if server else ""
    return Fault(
        key_suffix=str(server or "dns"),
        is_unplaced=not server,  # a socket from before the trace does not say whom it asks
        summary=f"{f'Name server {host}' if server else 'A name server'} does not answer"
        f"{_question(name)}. {who(subject)} lost {lost}.",
        confidence=CONFIRMED,
        evidence=[*evidence, *resolver_settings(state, "nameserver", host)],
        subject=subject,
        values={"server": host or None, "name": name if name and "..." not in name else None},
    )


CAUSE = Cause(
    lookalike="An event loop's own time-out.",
    confirm=(
        "dig +tries=1 +time=2 @{server} -q {name}",
        Step("dig +tries=1 +time=2 @{server}", when="!name"),
        Step("time getent hosts {name}", when="!server"),
        Step("grep nameserver /etc/resolv.conf", when="!server"),
    ),
    fix=(
        "Repair that name server, or put a working one first in /etc/resolv.conf.",
        "Meanwhile list the cluster's hosts in /etc/hosts, so that no lookup needs DNS.",
    ),
    level=Level.HALTED,
    leads_to=(DIES, STALLS, FAILS_LOOKUPS, LOSES_NODE, Effect("authorization-denied")),
)
