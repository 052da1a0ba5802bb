"""Gives each node the controller's findings on it, under the cause that the node found itself."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from diag._causes import catalogue
from diag._fleet.answers import Answer
from diag._model.diagnosis import Diagnosis, Finding, Lead, NodeState, Severity, Verdict
from diag._model.node_sets import fold, short_name, short_names_in
from diag._rules.effects import ANYTHING

_FILTERED = "peer-unreachable:filtered"
_OF_THE_NETWORK = (_FILTERED, "peer-unreachable:wrong-address")
_Link = tuple[Finding, str | None]  # a finding, and the key of its root cause on one node


def attributed(answers: Sequence[Answer], findings: Sequence[Finding]) -> list[Answer]:
    """The answers, each with those of the findings that name its node."""
    naming = defaultdict(list)
    # Those that can be a symptom of fewer things come first, as they may explain the others.
    for finding in sorted(findings, key=lambda each: len(catalogue()[each.id].is_effect)):
        for name in short_names_in(finding.subject):
            naming[name].append(finding)
    links = [_links(answer, naming.get(short_name(answer.node), [])) for answer in answers]
    sharing: dict[tuple[str, str | None], list[str]] = defaultdict(list)
    for answer, own in zip(answers, links, strict=True):
        for finding, root in own:
            sharing[finding.key, root].append(answer.node)
    by_key = {finding.key: finding for finding in findings}
    copies = {link: _for(by_key[link[0]], link[1], nodes) for link, nodes in sharing.items()}
    return [
        _with(answer, [copies[finding.key, root] for finding, root in own])
        for answer, own in zip(answers, links, strict=True)
    ]


def _links(answer: Answer, findings: list[Finding]) -> list[_Link]:
    if answer.is_not_running and not answer.diagnosis:
        return []  # that is the cause, and its row says so
    node = short_name(answer.node)
    own = [each for each in answer.findings if each.ongoing]
    said = {each.id for each in own if short_names_in(each.subject) <= {node}}
    earlier: list[_Link] = [(each, each.explained_by) for each in own]
    for finding in (each for each in findings if each.id not in said):
        causes = (root or other.key for other, root in earlier if _explains(other, finding))
        earlier.append((finding, next(causes, None)))
    return earlier[len(own) :]


def _explains(cause: Finding, symptom: Finding) -> bool:
    """Both are known to be about one node. A later diag may know causes that this one does not."""
    known = catalogue().get(cause.id)
    if not known or cause.severity is Severity.JOB:
        return False
    if symptom.key in _OF_THE_NETWORK:
        # A daemon that accepts nothing looks filtered, once its queue is full.
        return cause.id == "process-stopped" and symptom.key == _FILTERED
    is_linked = known.ties_to(catalogue()[symptom.id]) & ~ANYTHING.by
    return bool(is_linked) or symptom.explained_by == cause.key


def _for(finding: Finding, root: str | None, nodes: list[str]) -> Finding:
    """The finding for some of the nodes that it names."""
    subject, hosts = finding.subject, fold(nodes)
    named, first = subject.hosts or subject.host or "", subject.host or ""
    summary = finding.summary
    for several, one in () if nodes[1:] else (("are", "is"), ("do", "does")):
        summary = summary.replace(f"{named} {several} ", f"{named} {one} ")
    is_among = short_name(first) in map(short_name, nodes)

    def fitting(steps: Iterable[str]) -> tuple[str, ...]:
        """Advice is written for the first node."""
        return tuple(s for s in steps if is_among or not re.search(rf"\b{re.escape(first)}\b", s))

    return replace(
        finding,
        explained_by=root,
        summary=summary.replace(named, hosts),
        subject=replace(subject, host=first if is_among else min(nodes), hosts=hosts, pid=None),
        confirm=fitting(finding.confirm),
        fix=fitting(finding.fix),
    )


def _with(answer: Answer, findings: list[Finding]) -> Answer:
    if not findings:
        return answer
    grave = {each.explained_by for each in findings if each.severity is Severity.CRITICAL}
    every = [
        replace(each, severity=Severity.CRITICAL) if each.key in grave else each
        for each in (*answer.findings, *findings)
    ]
    if answer.diagnosis:
        return answer.with_findings(every)
    return replace(answer, diagnosis=Diagnosis(verdict=Verdict.PROBLEM, findings=tuple(every)))


def in_doubt(answers: Iterable[Answer], entries: Iterable[Finding | Lead]) -> list[Answer]:
    """The answers. One that is clear is no longer so, if one of the entries names its node."""
    reasons = {
        name: "see the leads"
        if isinstance(entry, Lead)
        else f"see {entry.explained_by or entry.key}"
        for entry in entries
        for name in short_names_in(entry.subject)
    }
    return [
        replace(answer, state=NodeState.INCONCLUSIVE, reason=reason)
        if answer.state is NodeState.CLEAR and (reason := reasons.get(short_name(answer.node)))
        else answer
        for answer in answers
    ]
