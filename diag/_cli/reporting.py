"""Diagnoses records, and delivers the report as the options ask."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import typer

from diag._cli.overwriting import check_files, is_named
from diag._model.diagnosis import Confidence, Diagnosis
from diag._model.errors import DiagError
from diag._report import Format, render
from diag._report.output import wants_colour, write_err, write_file, write_out

if TYPE_CHECKING:
    from diag._live.target import Target
    from diag._model.records import Record
    from diag._redaction import Redactor
    from diag._report.html.history import History


def cause_ids(incomplete: str) -> list[str]:
    """The ids that begin so, for shell completion."""
    from diag._causes import catalogue

    return [id for id in catalogue() if id.startswith(incomplete)]


def check_cause_id(id: str) -> None:
    from difflib import get_close_matches

    known = cause_ids("")
    if id not in known:
        near = get_close_matches(id, known, 1) or [each for each in known if id and id in each]
        guess = f"Did you mean {' or '.join(near[:3])}? " if near else ""
        raise DiagError(f"No cause is called '{id}'.", f"{guess}`diag explain` lists them.")


@dataclass(frozen=True)
class Reporting:
    """Make one before any work is done: it refuses an --ignore that could never match."""

    format: Format = Format.TEXT
    output: Path | None = None
    redact: bool = False
    ignore: Sequence[str] = ()
    min_confidence: Confidence = Confidence.POSSIBLE

    def __post_init__(self) -> None:
        for key in self.ignore:
            check_cause_id(key.partition(":")[0])

    @cached_property
    def redactor(self) -> "Redactor":
        from diag._redaction import Redactor

        return Redactor()

    def report(self, records: Iterable["Record"]) -> NoReturn:
        """Diagnose the records, deliver the report and exit with the verdict's status."""
        from diag._diagnose import conclude
        from diag._state.state import State

        state, history = State(), None
        if self.format is Format.HTML:
            from diag._report.html.history import History

            history = state[History]
        state.feed(self.observed(records))
        diagnosis = conclude(state, ignore=self.ignore, min_confidence=self.min_confidence)
        # Only now is it known which of a live daemon's logs and settings were read.
        read = [source.name for source in state.sources]
        self.deliver(diagnosis, history, inputs=read)

    def learn_site(self, target: "Target") -> Sequence["Record"]:
        """With --redact, the target's settings, whose names are replaced from now on."""
        if not self.redact:
            return ()
        from diag._live.proc.configuration import all_settings

        settings = all_settings(target.pid, target.name)
        self.redactor.learn(settings)
        return settings

    def observed(self, records: Iterable["Record"]) -> Iterable["Record"]:
        """The same records. With --redact, the names in them are learned as they pass."""
        return self.redactor.observing(records) if self.redact else records

    def shareable(self, diagnosis: Diagnosis) -> Diagnosis:
        """The diagnosis, redacted if that was asked for. Stand-ins are the same in every call."""
        return self.redactor.diagnosis(diagnosis) if self.redact else diagnosis

    def render(self, diagnosis: Diagnosis, history: "History | None" = None) -> str:
        if history:
            from diag._report.html import render as render_page

            return render_page(diagnosis, history, self.redactor if self.redact else None)
        if self.format is Format.TEXT:
            from diag._report import text

            return text.render(self.shareable(diagnosis), colour=not self.output and wants_colour())
        return render(self.shareable(diagnosis), self.format)

    def write(self, report: str) -> bool:
        """Replace the --output file, or print. False if the reader of a pipe has gone."""
        if self.output is None:
            return write_out(report)
        write_file(self.output, report)
        return True

    def exit_status(self, diagnosis: Diagnosis) -> int:
        if self.format is Format.NAGIOS:
            from diag._report.nagios import status_of

            return status_of(diagnosis)
        return diagnosis.verdict.exit_status

    def deliver(
        self, diagnosis: Diagnosis, history: "History | None" = None, *, inputs: Iterable[str] = ()
    ) -> NoReturn:
        files = list(filter(os.path.isabs, inputs))
        try:
            why = "which is part of the input"
            check_files(self.output, None, lambda path: is_named(path, files), why)
            self.write(self.render(diagnosis, history))
        except DiagError:
            if diagnosis.capture or diagnosis.nodes:  # the fault may not show a second time
                self._rescue(diagnosis)
            raise
        raise typer.Exit(self.exit_status(diagnosis))

    def _rescue(self, diagnosis: Diagnosis) -> None:
        format = Format.JSON if self.format is Format.JSON else Format.TEXT
        report = render(self.shareable(diagnosis), format)
        if self.output is None or self.format is Format.NAGIOS:
            write_err(report)
            return
        try:
            write_out(report)
        except DiagError:
            write_err(report)
