"""munged is absent or refusing.

Every message between a scheduler's daemons carries a credential that the local munged makes or
checks. Without it the daemon keeps running, retries for seconds on each request, and rejects them
all.
"""

from collections.abc import Iterator
from pathlib import PurePosixPath

from diag._daemons import fact_kind
from diag._daemons.advice import Step
from diag._model.phrases import times
from diag._model.snapshots import SocketRow
from diag._rules.cause import CONFIRMED, POSSIBLE, Cause, Fault, Quote, subject_of
from diag._rules.effects import DIES, LOSES_NODE, STALLS, Level
from diag._rules.logged import host_of, host_ties, latest, logged, standing
from diag._state.errors import reason_of
from diag._state.fact import Fact
from diag._state.state import State
from diag._state.trackers.facts import Facts
from diag._state.trackers.listings import Listings
from diag._state.trackers.munge import Munge

UNREACHABLE = fact_kind("munge-unreachable")
_UNCHECKED = "It did not try munged while diag watched; munged may be back by now."
_REASONS = {
    "No such file": "munged is not running",
    "Connection refused": "munged died and left its socket behind",
    "Permission denied": "it may not enter the socket's directory",
    "temporarily unavailable": "munged is too busy to take the connection",
}


def detect(state: State) -> Iterator[Fault]:
    for attempts in state[Munge].failing.values():
        call = attempts.calls.last
        if attempts.calls.count == 1 and call.name != "connect":
            continue  # anything may look for the socket once
        yield Fault(
            key_suffix="socket",
            does=_cannot_reach(attempts.path, reason_of(call.error)),
            confidence=CONFIRMED,
            evidence=[Quote(call, f"failed {times(attempts.calls.count)}")],
            subject=subject_of(state, attempts.process, path=attempts.path),
        )
    if facts := standing(list(state[Facts].ever(UNREACHABLE))):  # an idle daemon logs no more
        yield _logged(state, facts)


def _logged(state: State, facts: list[Fact]) -> Fault:
    munge, fact = state[Munge], latest(facts)
    path, reason = fact["path"], fact["reason"]
    is_busy = "temporarily" in reason
    is_same_host = state.capture or all(each.log.writer for each in facts)
    may_be_back = is_same_host and not munge.failing and not is_busy
    ending = (munge.reached or _listener(state, path)) if may_be_back else None
    is_unchecked = state.capture and not (ending or munge.failing or fact.log.writer)
    return Fault(
        key_suffix="socket",
        does=_cannot_reach(path, reason),
        confidence=POSSIBLE if is_unchecked else CONFIRMED,
        evidence=[logged(fact)],
        subject=subject_of(state, fact, path=path, host=fact.log.host),
        facts=facts,
        ending=ending,
        details=[_UNCHECKED] if is_unchecked else [],
        values={"logged": True, "busy": is_busy},
        ties=host_ties([host_of(state, fact)]),
    )


def _listener(state: State, path: str | None) -> SocketRow | None:
    """A live socket of that name that listens, in any folder: /var/run leads to /run."""
    name = PurePosixPath(path or "munge.socket.2").name
    for row in state[Listings].rows(SocketRow):
        local = row.file.local if row.source.live and row.file.state == "LISTEN" else None
        if local and PurePosixPath(local.host).name == name:
            return row
    return None


def _cannot_reach(path: str, error: str) -> str:
    reasons = (why for text, why in _REASONS.items() if text in error)
    return (
        f"cannot reach {path or 'munged'}: {next(reasons, 'munged does not answer')}. "
        "No message to or from this host can be authenticated."
    )


CAUSE = Cause(
    lookalike="A daemon that starts a moment before munged and then reaches it.",
    confirm=(
        "munge -n | unmunge",
        "pgrep -a -x munged",
    ),
    fix=(
        Step("Start munged on the host that needs it: `systemctl start munge`.", when="!busy"),
        Step("If it runs, make its --socket agree with the path that is tried.", when="!busy"),
        Step("Run `diag attach munged`, to see what keeps it busy.", when="busy"),
    ),
    level=Level.HALTED,
    leads_to=(DIES, STALLS, LOSES_NODE),
)
