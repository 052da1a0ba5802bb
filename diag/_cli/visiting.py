"""Delivers the report on other nodes, and saves what this host saw of them."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from diag._check.other_nodes import Visited
from diag._cli.reporting import Reporting
from diag._model.diagnosis import NodeState
from diag._model.events import Remark
from diag._model.records import Record
from diag._model.source import Source
from diag._saved import saving


def report_visit(visited: Visited, reporting: Reporting, save: Path | None = None) -> NoReturn:
    diagnosis = visited.diagnosis
    if reporting.redact:
        reporting.redactor.learn([*visited.settings, *visited.records])
        for answer in visited.answers:
            reporting.redactor.learn_host(answer.node)
    if save:
        records: list[Record] = [*visited.records, *_nodes_findings(visited)]
        passed_on = list(saving(records, save, redact=reporting.redact, known=visited.settings))
        failures = (each.text for each in passed_on[len(records) :] if isinstance(each, Remark))
        diagnosis = replace(diagnosis, notes=(*diagnosis.notes, *failures))
    read = [each.name for each in visited.records if isinstance(each, Source)]
    reporting.deliver(diagnosis, inputs=read)


def _nodes_findings(visited: Visited) -> Iterator[Remark]:
    """The nodes' traces stay on the nodes, so their answers are saved as notes."""
    for group in visited.diagnosis.nodes:
        text = f"{group.nodes} answered: {group.state.value} {group.summary}"
        yield Remark(text.rstrip(), is_doubt=group.state is not NodeState.CLEAR)
    for finding in visited.diagnosis.findings:
        proof = "".join(f" {each.source}: {each.text}" for each in finding.evidence[:2])
        yield Remark(f"{finding.id}: {finding.summary}{proof}")
