"""A node runs with a different slurm.conf.

Each slurmd reports a checksum of the slurm.conf that it loaded. One that differs from the
controller's may not know some nodes, ports or plugins. A corrected file changes nothing until the
daemon reads it.
"""

from collections.abc import Iterator

from diag._daemons import fact_kind
from diag._model.diagnosis import Subject
from diag._model.logs import LogLine
from diag._model.node_sets import fold, short_name
from diag._model.source import seconds_between
from diag._rules.cause import CONFIRMED, Cause, Fault, Quote, Urgency
from diag._rules.effects import Effect, Level, Tie
from diag._rules.logged import (
    after_all,
    current,
    grouped,
    host_of,
    latest,
    logged,
    standing,
)
from diag._schedulers.slurm.readers.config_hash import HASH
from diag._schedulers.slurm.trackers.relays import RELAY_FAILED
from diag._state.fact import Fact
from diag._state.state import State
from diag._state.trackers.config import Config
from diag._state.trackers.facts import STARTED, Facts
from diag._state.trackers.roll_call import RollCall

DIFFERS, RECOVERED = fact_kind("config-differs"), fact_kind("peer-recovered")
UNKNOWN_TO_RELAY = fact_kind("forwarder-found-no-address")
FLAPPING = 3  # recoveries of one node
REGISTERING = 5  # seconds


def detect(state: State) -> Iterator[Fault]:
    yield from _logged(state)
    yield from _of_this_node(state)


def _of_this_node(state: State) -> Iterator[Fault]:
    """scontrol's own comparison. A relay that lacks nodes has a finding that says more."""
    row, nodes = state[Config].setting(HASH), state[RollCall].own_nodes
    is_wanted = "no_conf_hash" not in (state[Config].value("DebugFlags") or "").lower()
    if (
        row
        and nodes
        and row.value.startswith("Different")
        and is_wanted
        and not current(state, UNKNOWN_TO_RELAY)
    ):
        yield Fault(
            key_suffix="slurm.conf",
            summary=f"The slurm.conf on {nodes[0]} is not the one that slurmctld runs with.",
            confidence=CONFIRMED,
            evidence=[Quote(row)],
            subject=Subject(process="slurmd", host=nodes[0]),
            urgency=Urgency.LATENT,
            confirm=["scontrol show config | grep HASH_VAL"],
        )


def _logged(state: State) -> Iterator[Fault]:
    restarts = _restarts(state)
    differing = standing(current(state, DIFFERS))
    endings = {
        fact: after_all([fact], restarts.get(short_name(fact["host"]), restarts.get(None)))
        for fact in differing
    }
    facts = [fact for fact in differing if not _has_registered(fact, endings[fact])]
    ending = None if facts else next(iter(endings.values()), None)
    if not (facts := facts or differing):
        return
    hosts = sorted({fact["host"] for fact in facts})
    recoveries = current(state, RECOVERED)
    flapping = {fact["host"] for fact in recoveries if fact.lines.count >= FLAPPING}
    flapping |= {fact["host"] for fact in current(state, RELAY_FAILED)}
    details = [
        "A slurmd that relays for nodes that its slurm.conf lacks makes them flap, "
        f"as {fold(flapping)} do."
    ]
    yield Fault(
        key_suffix="slurm.conf",
        summary=f"The slurmd on {fold(hosts)} runs with another slurm.conf than slurmctld's.",
        confidence=CONFIRMED,
        evidence=[logged(fact) for fact in facts[:2]],
        subject=Subject(process="slurmd", host=hosts[0], hosts=fold(hosts)),
        urgency=Urgency.LATENT,
        facts=facts,
        ending=ending,
        details=details if flapping else [],
    )


def _restarts(state: State) -> dict[str | None, LogLine]:
    """Each slurmd's latest start. A log that names no host is taken to be that of the node."""
    starts = [fact for fact in state[Facts].ever(STARTED) if fact.daemon == "slurmd"]
    by_host = grouped(starts, lambda fact: (host := host_of(state, fact)) and short_name(host))
    return {host: latest(facts).lines.last for host, facts in by_host.items()}


def _has_registered(fact: Fact, restart: LogLine | None) -> bool:
    """Whether the controller's log runs on past a restart, at which it would complain again."""
    since = seconds_between(restart, fact.log.last) if restart else None
    return (since or 0) > REGISTERING


CAUSE = Cause(
    lookalike="A file that was changed everywhere and reloaded since.",
    confirm=("ssh {host} scontrol show config | grep HASH_VAL",),
    fix=(
        "Compare the two files, and keep any change that only the node's has. Then copy the "
        "controller's slurm.conf to the node and run `scontrol reconfigure`.",
        "If the files already agree, restart that slurmd, which running jobs survive: it still "
        "runs with the old one.",
    ),
    level=Level.FAILING,
    leads_to=(Effect("slurm-relay-cannot-resolve", Tie.HOST),),
)
