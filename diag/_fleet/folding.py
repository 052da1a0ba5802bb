"""Many answers in, one diagnosis out: equal nodes share a line, and equal faults a finding."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from diag._fleet.answers import Answer
from diag._fleet.merging import gravest_first, hosts_of, merged_finding, merged_lead
from diag._model.checkup import NOT_ASKED
from diag._model.diagnosis import Diagnosis, Finding, Lead, NodeGroup, NodeState, Verdict
from diag._model.events import SIDE_EFFECT
from diag._model.node_sets import expand, fold, short_name
from diag._model.phrases import plural, series

MOST_NOTES = 10
MOST_LEADS = 10
_REMEDIES = {
    NodeState.UNPRIVILEGED: "diag needs root on a node: use --user root, or --sudo with a rule "
    "that asks for no password.",
    NodeState.SLOW: "A node that is slow to answer may be the sick one: look at its console for "
    "a hung file system, a dead name service or swapping.",
}
_Sightings = list[tuple[str, Finding]]  # with the node of each


def folded(answers: Sequence[Answer], daemon: str) -> Diagnosis:
    groups = sorted(_groups(_with_named_in_doubt(answers), daemon), key=_outliers_first)
    states = {group.state for group in groups}
    verdict = Verdict.CLEAR if states == {NodeState.CLEAR} else Verdict.INCONCLUSIVE
    leads = _leads(answers)
    notes = [*_notes(answers), *(text for state, text in _REMEDIES.items() if state in states)]
    if more := len(leads[MOST_LEADS:]):
        notes.append(f"Not shown: {plural(more, 'less telling lead')}.")
    findings = tuple(_findings(answers, groups))
    return Diagnosis(
        verdict=Verdict.PROBLEM if findings else verdict,
        process=daemon or None,
        nodes=tuple(groups),
        findings=findings,
        leads=tuple(leads[:MOST_LEADS]),
        past=tuple(_past(answers)),
        notes=tuple(notes),
        not_running=any(answer.is_not_running for answer in answers),
    )


def _with_named_in_doubt(answers: Sequence[Answer]) -> Iterator[Answer]:
    """The answers. A node that a finding or a lead names is not clear, whatever it says itself."""
    naming: set[tuple[str, str]] = set()  # many nodes may name one large set
    for answer in answers:
        node = answer.node
        naming.update((hosts_of(f.subject, node), f.explained_by or f.key) for f in answer.findings)
        naming.update((hosts_of(lead.subject, node), "a lead") for lead in answer.leads)
    named_in: dict[str, set[str]] = defaultdict(set)
    for hosts, key in naming:
        for host in expand(hosts):
            named_in[short_name(host)].add(key)
    for answer in answers:
        if answer.state is NodeState.CLEAR and (keys := named_in.get(short_name(answer.node))):
            reason = f"saw no fault itself, but is named in {series(sorted(keys), 2)}"
            yield replace(answer, state=NodeState.INCONCLUSIVE, reason=reason)
        else:
            yield answer


def _groups(answers: Iterable[Answer], daemon: str) -> Iterator[NodeGroup]:
    # By root causes alone: which symptoms show in ten seconds is partly chance.
    alike: dict[tuple[NodeState, str, str, tuple[str, ...]], list[str]] = defaultdict(list)
    for answer in answers:
        keys = tuple(sorted({finding.explained_by or finding.key for finding in answer.findings}))
        own = {finding.key for finding in answer.findings if finding.explained_by is None}
        causes = ", ".join(key if key in own else f"symptoms of {key}" for key in keys)
        said = "; ".join(filter(None, (causes, answer.reason)))
        if not said and answer.leads:
            said = "see the leads"
        words = [answer.daemon if answer.daemon != daemon else "", said]
        summary = ": ".join(filter(None, words))
        alike[answer.state, answer.scheduler_state, summary, keys].append(answer.node)
    for (state, listed, summary, keys), nodes in alike.items():
        yield NodeGroup(
            nodes=fold(nodes),
            count=len(nodes),
            state=state,
            summary=summary,
            findings=keys,
            scheduler_state=listed,
        )


def _outliers_first(group: NodeGroup) -> tuple[bool, int, int, str]:
    severity = list(NodeState).index(group.state)
    return group.state is NodeState.CLEAR, group.count, severity, group.nodes


def _findings(answers: Iterable[Answer], groups: Iterable[NodeGroup]) -> Iterator[Finding]:
    """Root causes, the gravest first and then as their groups are, each before its symptoms."""
    under: dict[str | None, dict[str, _Sightings]] = defaultdict(lambda: defaultdict(list))
    for answer in answers:
        for finding in answer.findings:
            under[finding.explained_by][finding.key].append((answer.node, finding))
    keys = dict.fromkeys(key for group in groups for key in group.findings)
    taken = set(keys)
    for root in sorted((merged_finding(under[None][key]) for key in keys), key=gravest_first):
        yield root
        for key, sightings in sorted(under[root.key].items()):
            # One node's symptom can be another's root cause, and keys are unique in a report.
            unique = f"{key}:under:{root.key}" if key in taken else key
            taken.add(unique)
            yield replace(merged_finding(sightings), key=unique)


def _leads(answers: Iterable[Answer]) -> list[Lead]:
    """Those that some node ranks highest come first, and of those the most widespread."""
    sightings: dict[str, list[tuple[str, Lead]]] = defaultdict(list)
    rank: dict[str, int] = {}
    for answer in answers:
        for place, lead in enumerate(answer.leads):
            sightings[lead.key].append((answer.node, lead))
            rank[lead.key] = min(place, rank.get(lead.key, place))
    keys = sorted(sightings, key=lambda key: (rank[key], -len(sightings[key]), key))
    return [merged_lead(sightings[key]) for key in keys]


def _past(answers: Iterable[Answer]) -> list[Finding]:
    sightings: dict[str, _Sightings] = defaultdict(list)
    for answer in answers:
        for fault in answer.past:
            sightings[fault.key].append((answer.node, fault))
    return [merged_finding(sightings[key]) for key in sorted(sightings)]


def _notes(answers: Sequence[Answer]) -> Iterator[str]:
    """The harm that tracing did, why nodes could not tell, and which used strace or are old."""
    doubts: dict[str, list[str]] = defaultdict(list)
    slowed = []
    for answer in answers:
        diagnosis = answer.diagnosis
        if diagnosis and diagnosis.capture and diagnosis.capture.backend == "strace":
            slowed.append(answer.node)
        is_unsure = diagnosis and diagnosis.verdict is not Verdict.CLEAR
        for note in diagnosis.notes if diagnosis else ():
            if note.startswith(SIDE_EFFECT):
                yield f"{answer.node}: {note}"
            elif is_unsure and answer.state is NodeState.INCONCLUSIVE and note != NOT_ASKED:
                doubts[note].append(answer.node)
    for note in sorted(doubts, key=lambda note: (-len(doubts[note]), note))[:MOST_NOTES]:
        yield f"{fold(doubts[note])}: {note}"
    if slowed:
        yield f"{fold(slowed)}: traced with strace, which slows a busy daemon; see `diag doctor`."
    if old := fold(answer.node for answer in answers if answer.is_old):
        yield f"{old}: diag there is too old to show leads, so it misses faults that have no name."
