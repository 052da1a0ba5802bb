"""The options that every diagnosing command takes, and the delivery of its report."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from diag._model.diagnosis import Confidence, Diagnosis
from diag._model.records import Record
from diag._report import Format, render

FormatOption = Annotated[Format, typer.Option("--format", help="The form of the report.")]
OutputOption = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the report here.")
]
IgnoreOption = Annotated[
    list[str] | None,
    typer.Option("--ignore", metavar="ID", help="Leave out a known fault, by id or key."),
]
MinConfidenceOption = Annotated[
    Confidence, typer.Option("--min-confidence", help="Leave out less certain findings.")
]


@dataclass(frozen=True, kw_only=True)
class Reporting:
    format: Format = Format.TEXT
    output: Path | None = None
    ignore: Sequence[str] = ()
    min_confidence: Confidence = Confidence.POSSIBLE

    def report(self, records: Iterable[Record]) -> NoReturn:
        """Diagnose the records, deliver the report and exit with the verdict's status."""
        from diag._diagnose import diagnose

        self.deliver(diagnose(records, ignore=self.ignore, min_confidence=self.min_confidence))

    def deliver(self, diagnosis: Diagnosis) -> NoReturn:
        report = render(diagnosis, self.format)
        if self.output:
            self.output.write_text(report, encoding="utf-8")
        else:
            sys.stdout.write(report)
        raise typer.Exit(diagnosis.verdict.exit_status)
