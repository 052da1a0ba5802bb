"""Makes one diagnosis of the nodes' answers and the controller's side."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from diag import _fleet
from diag._check.asking import ERRORS
from diag._check.attribution import attributed, in_doubt
from diag._check.views import UNLISTED
from diag._daemons import is_daemon, profile_named, profiles
from diag._diagnose import conclude
from diag._fleet.answers import Answer, Filter, generalised
from diag._model.checkup import Contact
from diag._model.diagnosis import Diagnosis, Finding, Lead, NodeState, Severity, Verdict
from diag._model.node_sets import expand, short_name, short_names_in
from diag._model.phrases import series
from diag._model.records import Record
from diag._rules.nodes import is_out, is_the_schedulers_doing, lingering_jobs, nodes_held_by
from diag._state.state import State
from diag._state.trackers.cluster import Cluster
from diag._state.trackers.listings import Listings
from diag._state.trackers.remarks import Remarks


def joined(
    answers: Sequence[Answer], records: Iterable[Record], daemon: str, filter: Filter
) -> Diagnosis:
    """`daemon` is the one that the nodes attached to; empty if they ran `check`."""
    state = State()
    state.feed(records)
    head = conclude(state, ignore=filter.ignore, min_confidence=filter.min_confidence)
    bears_on_nodes = not daemon or is_daemon(daemon)
    answers = list(_with_states(answers, state, bears_on_nodes))
    if not bears_on_nodes:
        return _fleet.conclude(answers, daemon, filter)
    scope = {short_name(answer.node) for answer in answers}
    of_nodes, own, aside = _parted(head, scope, None if daemon else _controllers(state, head))
    answers = attributed([filter.applied(answer) for answer in answers], of_nodes)
    leads, own = list(_leads(head, answers)), _not_given_as_a_node(own, head, answers)
    if answers:
        nodes = _fleet.conclude(
            in_doubt(answers, [*own, *leads]), daemon, filter, _standard(head, scope)
        )
    else:  # a job that has none
        nodes = Diagnosis(verdict=Verdict.CLEAR, capture=head.capture, inputs=head.inputs)
    own = _distinct(own, nodes.findings)
    first = [each for each in own if each.severity is not Severity.JOB or each.explained_by]
    findings = (*first, *nodes.findings, *(each for each in own if each not in first))
    is_unsure = leads or (
        not daemon and (state[Remarks].doubts or any(s.cut for s in state.sources))
    )
    verdict = Verdict.INCONCLUSIVE if is_unsure else nodes.verdict
    taken = {lead.key for lead in nodes.leads}
    return replace(
        nodes,
        verdict=Verdict.PROBLEM if findings else verdict,
        findings=findings,
        leads=(*nodes.leads, *(lead for lead in leads if lead.key not in taken)),
        notes=(*head.notes, *aside, *nodes.notes),
        not_running=nodes.not_running or (not daemon and head.not_running),
        job=head.job,
    )


def _host_of(head: Diagnosis) -> str:
    return short_name(head.capture.host or "") if head.capture else ""


def _standard(head: Diagnosis, scope: set[str]) -> list[Answer]:
    """This host's configuration, if it is a controller that does not answer for itself."""
    controllers = {profile.controller for profile in profiles()}
    if _host_of(head) in scope or not any(each.name in controllers for each in head.daemons):
        return []
    files = Diagnosis(verdict=Verdict.CLEAR, configuration=head.configuration, daemons=head.daemons)
    return [Answer(_host_of(head), "", NodeState.CLEAR, diagnosis=files)]


def _not_given_as_a_node(
    own: list[Finding], head: Diagnosis, answers: Sequence[Answer]
) -> list[Finding]:
    """The controller's findings, without those that it gave as one of the nodes."""
    itself = (answer for answer in answers if short_name(answer.node) == _host_of(head))
    told = {finding.key for answer in itself for finding in answer.findings}
    return [each for each in own if (each.explained_by or each.key) not in told]


def _leads(head: Diagnosis, answers: Sequence[Answer]) -> Iterator[Lead]:
    """Those on the job, the scheduler's commands and the nodes, where no node knows better."""
    scope = {short_name(answer.node) for answer in answers}
    unexplained = scope - {short_name(answer.node) for answer in answers if answer.findings}
    commands = {each.source for each in head.inputs if each.kinds == (ERRORS,)}
    for lead in head.leads:
        job = (lead.subject.job or "").partition(".")[0]
        is_of_the_job = head.job and job == head.job.partition(".")[0] and unexplained == scope
        if (
            is_of_the_job
            or short_names_in(lead.subject) & unexplained
            or lead.evidence[0].source in commands
        ):
            yield lead


def _parted(
    head: Diagnosis, scope: set[str], controllers: set[str] | None
) -> tuple[list[Finding], list[Finding], list[str]]:
    """The findings on these nodes, those that stop the controllers or the job, and a note."""
    of_nodes, own, others = [], [], []
    for root in (each for each in head.findings if not each.explained_by):
        family = [root, *(each for each in head.findings if each.explained_by == root.key)]
        naming = [each for each in family if short_names_in(each.subject) & scope]
        is_the_controllers = controllers is not None and short_names_in(root.subject) <= controllers
        if root in naming:
            of_nodes += naming
        elif naming or (is_the_controllers and root.severity is not Severity.WARNING):
            own += family
        else:
            others.append(root.id)
    note = f"The controller also shows {series(others)}; `diag check` there has the details."
    return of_nodes, own, [note] if others else []


def _controllers(state: State, head: Diagnosis) -> set[str]:
    """This host, and the controllers that it could not reach."""
    tried = [row.host for row in state[Listings].rows(Contact) if not row.is_node]
    return {_host_of(head), *map(short_name, tried)}


def _distinct(own: list[Finding], taken: Sequence[Finding]) -> list[Finding]:
    """The controller's findings, under keys that no node's has."""
    keys = {each.key for each in taken}

    def key_for(key: str) -> str:
        return f"{key}:controller" if key in keys else key

    return [
        replace(f, key=key_for(f.key), explained_by=f.explained_by and key_for(f.explained_by))
        for f in own
    ]


def _with_states(answers: Iterable[Answer], state: State, bears_on_nodes: bool) -> Iterator[Answer]:
    """The answers with the scheduler's words. If those count, a node that is out is not clear."""
    ordered = sorted(state[Cluster].nodes, key=lambda row: (row.state != UNLISTED, is_out(row)))
    listed = {name: row for row in ordered for name in expand(row.name)}
    held = nodes_held_by(lingering_jobs(state))
    for answer in answers:
        row = listed.get(answer.node)
        if row is None or (row.state == UNLISTED and not _is_a_node(answer)):
            yield answer
            continue
        is_in_a_finding = bears_on_nodes and is_the_schedulers_doing(row)
        reason = "" if is_in_a_finding else row.reason or ""
        words = ": ".join(filter(None, (row.state, generalised(reason, answer.node))))
        answer = replace(answer, scheduler_state=words)
        takes_no_job = is_out(row) or row.state == UNLISTED or answer.node in held
        if bears_on_nodes and answer.state is NodeState.CLEAR and takes_no_job:
            answer = replace(answer, state=NodeState.INCONCLUSIVE)
        yield answer


def _is_a_node(answer: Answer) -> bool:
    daemons = [each.name for each in answer.diagnosis.daemons] if answer.diagnosis else []
    profiles = map(profile_named, (answer.daemon, *daemons))
    return not answer.diagnosis or any(each and each.controller for each in profiles)
