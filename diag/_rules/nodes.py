"""Which listed nodes are out of service, and who took them out."""

import re

from diag._daemons import family_of
from diag._daemons.recognition import recognise_reason
from diag._model.node_sets import expand
from diag._model.snapshots import Job, Node
from diag._state.state import State
from diag._state.trackers.cluster import Cluster

LINGERS = 20  # seconds
_LOST = {"down", "fail", "failing", "inval", "invalid_reg", "not_responding", "unk", "unknown"}
_LOST |= {"state-unknown", "stale", "unresolvable"}
_DRAINED = {"drain", "drained", "draining", "drng", "offline"}
_UNHEARD = {"not_responding", "unk", "unknown", "state-unknown"}
_ASLEEP = {"powered_down", "power_down", "powering_down", "powering_up", "reboot_issued", "future"}
_PLANNED = _ASLEEP | {"maint", "maintenance"}
_A_PLAN = re.compile(
    r"(?i)maint|upgrad|updat|reboot|reserv|test|bench|retir|decom|replac|install|imag|patch|power"
    r"|firmware|ticket"
)


def is_out(node: Node) -> bool:
    """Whether it can take no job, and not because it saves power or is in a maintenance window."""
    if node.reason and not node.states:
        return True
    is_planned = not _PLANNED.isdisjoint(node.states) and not node.reason
    return not (_LOST | _DRAINED).isdisjoint(node.states) and not is_planned


def is_unheard(node: Node) -> bool:
    """Whether the scheduler gets no answer from it, and expects one."""
    if is_asleep(node):
        return False
    # A scheduler that has no word of its own for that calls such a node down.
    return not _UNHEARD.isdisjoint(node.states) or ("down" in node.states and not node.since)


def is_asleep(node: Node) -> bool:
    """Whether it is meant to be off, or on its way up."""
    return not _ASLEEP.isdisjoint(node.states)


def is_the_schedulers_doing(node: Node) -> bool:
    """Whether the scheduler took it out. Without a reason, only a lost node is known to be."""
    family = family_of(node.scheduler)
    if node.reason and family:
        return node.user == node.scheduler or any(recognise_reason(node.reason, family))
    return not _LOST.isdisjoint(node.states)


def is_for_maintenance(node: Node) -> bool:
    return bool(_A_PLAN.search(node.reason or "")) and not is_the_schedulers_doing(node)


def lingering_jobs(state: State) -> list[Job]:
    """Those that a check finds to have ended a while ago, and to hold their nodes still."""
    ending = (job for job in state[Cluster].jobs if job.state == "ending" and job.nodes)
    return [job for job in ending if seconds_since_end(job) >= LINGERS]


def seconds_since_end(job: Job) -> float:
    """As of when the scheduler was asked; 0 if either time is unknown."""
    return job.time - job.end_time if job.time and job.end_time else 0


def nodes_held_by(jobs: list[Job]) -> set[str]:
    return {name for nodes in {job.nodes for job in jobs} for name in expand(nodes or "")}
