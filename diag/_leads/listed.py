"""Nodes, jobs and queues that a scheduler's commands show to be in trouble, for no known cause."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from diag._daemons.meanings import meaning_of
from diag._model.diagnosis import Subject
from diag._model.node_sets import expand, fold
from diag._model.phrases import duration, plural
from diag._model.snapshots import Job, Node, Statistic
from diag._rules.cause import Fault, Quote
from diag._rules.clue import Clue, Sign
from diag._rules.logged import host_ties
from diag._rules.nodes import (
    is_for_maintenance,
    is_out,
    is_the_schedulers_doing,
    lingering_jobs,
    nodes_held_by,
    seconds_since_end,
)
from diag._state.state import State
from diag._state.trackers.cluster import Cluster
from diag._state.trackers.listings import Listings
from diag._state.trackers.roll_call import RollCall

LONG_QUEUE = 100  # messages that a daemon has yet to send


def detect(state: State, faults: Sequence[Fault]) -> Iterator[Clue]:
    named = {fact.lines.last.message for fault in faults for fact in fault.facts}
    nodes, jobs = defaultdict(list), defaultdict(list)
    for node in state[Cluster].nodes:
        is_planned = is_for_maintenance(node) and not state[RollCall].is_asked_about(node)
        if is_out(node) and not is_the_schedulers_doing(node) and not is_planned:
            nodes[node.reason].append(node)
    for job in (job for job in state[Cluster].jobs if job.reason):
        meaning = meaning_of(job.reason or "", job.scheduler)
        if job.reason not in named and not (meaning and meaning.is_ordinary):
            jobs[meaning.means if meaning else ""].append(job)
    has_reasons = any(node.reason for node in state[Cluster].nodes)
    for reason, rows in nodes.items():
        if reason or not has_reasons:
            yield _of_nodes(rows)
    yield from (_of_jobs(rows, means) for means, rows in jobs.items())
    yield from _of_queues(state)
    yield from _of_lingering_jobs(state, faults)


def _of_nodes(nodes: list[Node]) -> Clue:
    node, hosts = nodes[0], fold(name for each in nodes for name in expand(each.name))
    why = f": {node.reason.rstrip('.')}" if node.reason else ", and this listing does not say why"
    return Clue(
        key=f"drained:{hosts}",
        summary=f"{node.user or 'Someone'} has taken {hosts or 'a node'} out of service{why}.",
        evidence=[Quote(node)],
        signs=Sign.ONGOING,
        count=len(nodes),
        subject=Subject(hosts=hosts or None),
    )


def _of_jobs(jobs: list[Job], means: str) -> Clue:
    job = jobs[0]
    which = f"Job {job.id}" if job.id else "A job"
    others = f", like {plural(len(jobs) - 1, 'more job')}" if jobs[1:] else ""
    stands = "has ended" if job.state == "ended" else f"is {job.state}"
    reason = (job.reason or "").rstrip(".")
    return Clue(
        key=f"job:{job.state}:{'-'.join(reason.split()[:3])}",
        summary=f"{which} {stands}{others}: {reason}. {means}".strip(),
        evidence=[Quote(job)],
        signs=Sign.ONGOING,
        count=len(jobs),
        subject=Subject(job=job.id or None),
    )


def _of_lingering_jobs(state: State, faults: Sequence[Fault]) -> Iterator[Clue]:
    """Jobs that have ended and still hold their nodes, where no fault on this node says why."""
    own = host_ties(state[RollCall].own_nodes)
    jobs = lingering_jobs(state)
    if not jobs or any(own & fault.ties for fault in faults):
        return
    job = max(jobs, key=seconds_since_end)
    hosts = fold(nodes_held_by(jobs))
    others = f", like {plural(len(jobs) - 1, 'more job')}" if jobs[1:] else ""
    yield Clue(
        key="job:ending",
        summary=f"Job {job.id} has been ending for {duration(round(seconds_since_end(job)))}"
        f"{others}, and no other can start on {hosts} meanwhile.",
        evidence=[Quote(job)],
        signs=Sign.ONGOING,
        count=len(jobs),
        subject=Subject(job=job.id, hosts=hosts),
    )


def _of_queues(state: State) -> Iterator[Clue]:
    latest = {row.name: row for row in state[Listings].rows(Statistic)}
    for name, row in latest.items():
        if name.endswith("queue size") and row.value >= LONG_QUEUE:
            yield Clue(
                key=f"queue:{'-'.join(name.lower().split())}",
                summary=f"The {name} is {row.value:,.0f}: the controller's messages wait for a "
                "daemon that is down or slow. Look again to see whether it grows.",
                evidence=[Quote(row)],
                signs=Sign.ONGOING,
            )
