import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from diag._cli import options
from diag._cli.overwriting import check_files
from diag._cli.progress import ReadingBar
from diag._cli.reporting import Reporting
from diag._model.diagnosis import Confidence
from diag._report import Format
from diag._report.output import write_err


def analyze(
    paths: Annotated[
        list[str],
        typer.Argument(metavar="PATH...", help="Files, folders, archives, or - for a pipe."),
    ],
    since: Annotated[
        str | None,
        typer.Option(
            metavar="TIME", help="Leave out what is older: '2024-03-01 14:30', 14:30, 2h."
        ),
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="Leave out what is newer.")
    ] = None,
    save: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", readable=False, help="Also bundle the evidence into one file."
        ),
    ] = None,
    format: options.FormatOption = Format.TEXT,
    output: options.OutputOption = None,
    redact: options.RedactOption = False,
    ignore: options.IgnoreOption = None,
    min_confidence: options.MinConfidenceOption = Confidence.POSSIBLE,
) -> None:
    """Diagnose captures, listings, logs and pasted text together."""
    from diag._readers import read_paths
    from diag._readers.entries import is_among
    from diag._saved import saving

    reporting = Reporting(format, output, redact, ignore or (), min_confidence)
    check_files(output, save, lambda path: is_among(path, paths), "which is part of the input")
    if "-" in paths and sys.stdin and sys.stdin.isatty():
        write_err("Paste the text, then press Ctrl-D.\n")
    in_runs = format is not Format.HTML  # which shows the lines around the evidence
    with closing(ReadingBar()) as bar:
        records = read_paths(paths, since=since, until=until, progress=bar.update, in_runs=in_runs)
        reporting.report(saving(bar.until_end_of(records), save, redact=redact))
