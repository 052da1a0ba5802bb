"""What a diagnosis gains from `diag check`: each daemon's state, and the scheduler's view."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from diag._daemons.meanings import meaning_of
from diag._model.checkup import Checkup, DaemonRow
from diag._model.diagnosis import Capture, Daemon, DaemonState, Diagnosis, ListedNodes
from diag._model.events import UNTRACED
from diag._model.node_sets import expand, fold, short_name
from diag._model.phrases import plural, series
from diag._model.snapshots import Node
from diag._rules.cause import Fault
from diag._rules.logged import host_ties
from diag._rules.nodes import is_out
from diag._rules.standstills import listed_standstills
from diag._state.identity import full_name
from diag._state.state import State
from diag._state.trackers.cluster import Cluster
from diag._state.trackers.deaths import Deaths
from diag._state.trackers.roll_call import RollCall

_LEAST_GENTLE_FIRST = ("strace", "ebpf", UNTRACED)
MOST_JOBS = 3  # of an array


def tied_to_node(state: State, fault: Fault) -> Fault:
    """The fault. One on this host is tied to the node that the scheduler knows the host as."""
    nodes, host = state[RollCall].own_nodes, fault.subject.host
    if state.checkup and nodes and (not host or short_name(host) == short_name(state.checkup.host)):
        return replace(fault, ties=fault.ties | host_ties(nodes))
    return fault


def is_of_the_job(state: State, fault: Fault) -> bool:
    """Whether it is about the job that was asked about, which is the only one that is listed."""
    is_listed = state.checkup and state.checkup.job and any(not f.log.lines for f in fault.facts)
    return bool(is_listed) or any(map(state[RollCall].is_of_the_job, fault.facts))


def with_checkup(state: State, checkup: Checkup, diagnosis: Diagnosis) -> Diagnosis:
    captures = state.captures.values()
    backends = {each.backend for each in captures}
    daemons = tuple(_daemon(state, row, diagnosis) for row in state[RollCall].daemons)
    at_fault = {finding.subject.process for finding in diagnosis.findings}
    return replace(
        diagnosis,
        capture=Capture(
            backend=next((name for name in _LEAST_GENTLE_FIRST if name in backends), UNTRACED),
            lost=sum(each.lost for each in captures),
            sampled_out=sum(each.sampled_out for each in captures),
            host=checkup.host,
            loader=next((each.loader for each in captures if each.loader), None),
        ),
        seconds=max((each.seconds for each in captures), default=0) or None,
        daemons=daemons,
        not_running=any(d.state is DaemonState.DEAD and d.name in at_fault for d in daemons),
        listed_nodes=tuple(_listed_nodes(state)),
        addresses=checkup.addresses,
        job=checkup.job,
    )


def _daemon(state: State, row: DaemonRow, diagnosis: Diagnosis) -> Daemon:
    if row.pid is None:
        return Daemon(name=row.name, state=DaemonState.DEAD, summary=f"though {row.expected_by}")
    namesakes = (each for each in state.captures.values() if full_name(each.process) == row.name)
    capture = min(namesakes, key=lambda each: each.pid != row.pid, default=None)
    pid = capture.pid if capture else row.pid  # it may have left its work to a child
    if state[Deaths].has_ended(pid):
        return Daemon(name=row.name, state=DaemonState.DEAD, summary="it ended during the check")
    is_stopped = any(each.info.pid == pid for each in listed_standstills(state))
    ids = [each.id for each in diagnosis.findings if each.subject.process == row.name]
    has_lead = any(lead.subject.process == row.name for lead in diagnosis.leads)
    is_traced = capture and capture.backend != UNTRACED
    words = [series(ids, 2), "see the leads" * has_lead, "" if is_traced else "not traced"]
    return Daemon(
        name=row.name,
        state=DaemonState.STOPPED if is_stopped else DaemonState.RUNNING,
        pid=pid,
        summary="; ".join(filter(None, words)),
    )


def _listed_nodes(state: State) -> Iterator[ListedNodes]:
    """This node, and then those that are out of service by reason, the largest groups first."""
    own = set(state[RollCall].own_nodes)
    groups: dict[str, list[Node]] = defaultdict(list)
    for node in state[Cluster].nodes:
        if is_out(node):
            groups[node.reason or node.state].append(node)
        elif state[RollCall].is_asked_about(node):
            names = fold(own.intersection(expand(node.name))) or node.name
            groups[node.state].append(replace(node, name=names))
    named = [({n for row in rows for n in expand(row.name)}, rows) for rows in groups.values()]
    named.sort(
        key=lambda group: (own.isdisjoint(group[0]), -len(group[0]), min(group[0], default=""))
    )
    for hosts, rows in named:
        states = ", ".join(sorted({row.state for row in rows}))
        yield ListedNodes(
            nodes=fold(hosts), count=len(hosts), state=states, reason=rows[0].reason or ""
        )


def job_notes(state: State) -> Iterator[str]:
    """How the job that a check was asked about stands."""
    jobs = state[Cluster].jobs if state.checkup and state.checkup.job else []
    for job in jobs[:MOST_JOBS]:
        meaning = meaning_of(job.reason, job.scheduler) if job.reason else None
        ended = "has failed" if job.has_failed else "has ended"
        words = [
            f"Job {job.id} {ended if job.state == 'ended' else f'is {job.state}'}",
            f" on {job.nodes}" if job.nodes else "",
            f" ({job.reason})." if job.reason else ".",
            f" {meaning.means}" if meaning else "",
        ]
        yield "".join(words)
    if more := len(jobs[MOST_JOBS:]):
        yield f"The scheduler lists {plural(more, 'more job')} with it."
