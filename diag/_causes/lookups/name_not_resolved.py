"""A name that the process needs does not resolve.

Neither /etc/hosts nor DNS knows the name, on the host that asks. No system call fails: the answer
is in the name server's reply, or only in the daemon's log.
"""

from collections import defaultdict
from collections.abc import Iterator

from diag._daemons import fact_kind
from diag._model.calls import WRITES
from diag._model.dns import DNS_PORT, parse_dns
from diag._model.node_sets import fold
from diag._model.phrases import series, times
from diag._rules.cause import CONFIRMED, LIKELY, Cause, Fault, Quote, subject_of
from diag._rules.consequences import is_failing_exit
from diag._rules.effects import DIES, FAILS_LOOKUPS, LAGS, LOSES_NODE, Effect, Level, Tie
from diag._rules.logged import current, grouped, host_ties, logged
from diag._rules.resolver import resolver_settings
from diag._state.state import State
from diag._state.tasks import Process
from diag._state.trackers.log_text import is_log_text
from diag._state.trackers.lookups import Lookups, Name

UNRESOLVED, NO_ADDRESS = fact_kind("name-unresolved"), fact_kind("sender-found-no-address")
FEW = 4  # names that are spelt out
ONE_LOOKUP = 4  # replies: two tries, for two address families
REPLIES = {2: "reports a failure", 3: "knows no such name", 5: "refuses the query"}


def detect(state: State) -> Iterator[Fault]:
    for facts in grouped(current(state, UNRESOLVED, NO_ADDRESS), lambda f: f.daemon).values():
        names = [host for f in facts if (host := f.fields.get("name") or f.fields.get("host"))]
        yield Fault(
            key_suffix="hosts",
            does=f"cannot resolve {_listed(names)}.",
            confidence=CONFIRMED if names else LIKELY,
            evidence=[logged(f) for f in facts[:3]],
            subject=subject_of(state, facts[0], hosts=names),
            facts=facts,
        )
    missing: dict[Process, list[Name]] = defaultdict(list)
    for (process, _), name in state[Lookups].names.items():
        if not name.answers and not name.is_reverse and _was_needed(name):
            missing[process].append(name)
    for process, misses in missing.items():
        spelled = [min((s for s, _ in name.missed), key=len) for name in misses]
        replies = misses[0].misses.count if misses[0].misses else 0
        yield Fault(
            key_suffix="hosts",
            does=f"cannot resolve {series(spelled)}: the name server "
            f"{REPLIES.get(misses[0].code, 'gives an error')}.",
            confidence=CONFIRMED if replies > ONE_LOOKUP else LIKELY,
            evidence=[
                Quote(name.misses.first, f"no address for {name.name}")
                for name in misses[:3]
                if name.misses
            ],
            subject=subject_of(state, process, host=spelled[0].removesuffix("...")),
            values={"host": None} if spelled[0].endswith("...") else {},  # strace cut it short
            ties=host_ties(spelled),
        )
    yield from _no_server(state)


def _listed(names: list[str]) -> str:
    count = len(set(names))
    return f"{count:,} names: {fold(names)}" if count > FEW else series(names) or "a host name"


def _was_needed(name: Name) -> bool:
    """Whether the thread then complained, exited or asked again, and did not connect somewhere."""
    if not name.misses:
        return False
    for call in name.after:
        if call.name == "connect" and (peer := call.address) and peer.port not in (None, DNS_PORT):
            return False
        if call.name in WRITES and (call.fd == 2 or is_log_text(call)):
            return True
        if call.name == "exit_group":
            return is_failing_exit(call)
    asked_again = name.misses.count > 2 * len(name.missed)  # once for each address family
    return asked_again or name.task.process.trace.is_filled_by(1)


def _no_server(state: State) -> Iterator[Fault]:
    servers = state[Lookups].servers.values()
    answered = {server.task.process for server in servers if server.replies}
    for server in servers:
        process, query = server.task.process, parse_dns(server.queries.last.data)
        if not server.refusals or process in answered or not query or query.is_reverse:
            continue
        if server.refusals.count > ONE_LOOKUP or process.trace.is_filled_by(1):
            host = server.address.host if server.address else ""
            yield Fault(
                key_suffix="hosts",
                does=f"cannot resolve {query.name}: no name server listens "
                f"at {host or 'the configured address'}.",
                confidence=LIKELY,
                evidence=[
                    Quote(server.refusals.first, times(server.refusals.count)),
                    *resolver_settings(state, "nameserver", host),
                ],
                subject=subject_of(state, process, endpoint=server.address, host=query.name),
            )


CAUSE = Cause(
    lookalike="A failed reverse lookup that changes nothing, and misses along the search list.",
    confirm=("getent hosts {host}  # on the host that needs it",),
    fix=("Add the name to /etc/hosts or DNS for this host, or correct it where it is configured.",),
    level=Level.FAILING,
    leads_to=(
        DIES,
        LAGS,
        LOSES_NODE,
        Effect("authorization-denied", Tie.HOST),
        Effect("bad-configuration"),
        Effect("dns-search-storm", Tie.THREAD),
        Effect("resolver-loop", Tie.THREAD),
    ),
    is_effect=(FAILS_LOOKUPS,),
)
