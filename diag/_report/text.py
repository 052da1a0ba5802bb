"""The report for a terminal."""

import textwrap
from collections.abc import Iterator

from diag._model.diagnosis import Diagnosis

WIDTH = 80


def render(diagnosis: Diagnosis, *, colour: bool = False) -> str:
    return "\n".join(_lines(diagnosis)) + "\n"


def _lines(diagnosis: Diagnosis) -> Iterator[str]:
    yield f"{diagnosis.process or 'input'}: {diagnosis.verdict.value}"
    for finding in diagnosis.findings:
        yield ""
        label = "SYMPTOM" if finding.explained_by else "CAUSE"
        yield f"{label}  {finding.id} ({finding.confidence.value})"
        for paragraph in (finding.summary, *finding.details):
            yield textwrap.fill(paragraph, WIDTH, initial_indent="  ", subsequent_indent="  ")
        for evidence in finding.evidence:
            yield f"  {evidence.source}:{evidence.line}  {evidence.text[:200]}  # {evidence.remark}"
        yield from (f"  Confirm  {command}" for command in finding.confirm)
        yield from (f"  Fix      {step}" for step in finding.fix)
    yield from (f"Note: {note}" for note in diagnosis.notes)
