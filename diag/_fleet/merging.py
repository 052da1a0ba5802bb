"""Makes one node's finding or lead stand for the same on all nodes."""

from collections.abc import Sequence
from dataclasses import replace

from diag._model.diagnosis import Confidence, Entry, Finding, Lead, Severity, Subject
from diag._model.instructions import Instruction
from diag._model.node_sets import expand, fold
from diag._report.contents import is_urgent


def gravest_first(finding: Finding) -> tuple[bool, ...]:
    is_doubtful = finding.confidence is Confidence.POSSIBLE
    is_of_jobs = finding.severity is Severity.JOB
    return not is_urgent(finding), is_of_jobs, not finding.ongoing, is_doubtful


def hosts_of(subject: Subject, node: str) -> str:
    """The node set that it names, or else the node that it comes from."""
    return subject.hosts or subject.host or node


def merged_finding(sightings: Sequence[tuple[str, Finding]]) -> Finding:
    """The finding of the node where it is gravest and surest."""
    node, finding = min(
        sightings, key=lambda each: (gravest_first(each[1]), -each[1].confidence.level, each[0])
    )
    # A pasted `kill` must not hit another host's process of that number.
    caution = f"The commands are for {node}: on any other host the process has another number."
    has_pid = finding.subject.pid is not None
    return replace(
        _for_all(node, finding, sightings),
        details=(*finding.details, caution) if has_pid else finding.details,
        # The node has quoted the values. Redaction here must leave that as it is.
        confirm=tuple(Instruction([step]) for step in finding.confirm),
        fix=tuple(Instruction([step]) for step in finding.fix),
    )


def merged_lead(sightings: Sequence[tuple[str, Lead]]) -> Lead:
    """The lead of the node that saw it most, with the count of all."""
    node, lead = min(sightings, key=lambda each: (-each[1].count, each[0]))
    return replace(_for_all(node, lead, sightings), count=sum(each.count for _, each in sightings))


def _for_all(node: str, entry: Entry, sightings: Sequence[tuple[str, Entry]]) -> Entry:
    nodes = {name for name, _ in sightings}
    where = fold(nodes)
    seen = f"{where} (as seen on {node})" if len(nodes) > 1 else where
    host = entry.subject.host
    named = {hosts_of(each.subject, name) for name, each in sightings}
    hosts = {name for node_set in named for name in expand(node_set)}
    if host in (None, node):
        host, hosts = where, hosts | nodes
    subject = replace(entry.subject, host=host, hosts=fold(hosts))
    names_them = entry.subject.hosts == where and where in entry.summary
    return replace(
        entry, summary=entry.summary if names_them else f"{seen}: {entry.summary}", subject=subject
    )
