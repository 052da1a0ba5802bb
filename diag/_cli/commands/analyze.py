from typing import Annotated

import typer

from diag._cli.reporting import (
    FormatOption,
    IgnoreOption,
    MinConfidenceOption,
    OutputOption,
    Reporting,
)
from diag._model.diagnosis import Confidence
from diag._report import Format


def analyze(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files, folders or -.")],
    format: FormatOption = Format.TEXT,
    output: OutputOption = None,
    ignore: IgnoreOption = None,
    min_confidence: MinConfidenceOption = Confidence.POSSIBLE,
) -> None:
    """Diagnose captures, listings, logs and pasted text together."""
    from diag._readers import read_paths

    reporting = Reporting(
        format=format, output=output, ignore=ignore or (), min_confidence=min_confidence
    )
    reporting.report(read_paths(paths))
