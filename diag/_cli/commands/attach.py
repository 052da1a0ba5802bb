from typing import Annotated

import typer

from diag._cli.capturing import (
    DURATION,
    BackendOption,
    DurationOption,
    FollowOption,
    SaveOption,
    report_capture,
    warn,
)
from diag._cli.reporting import (
    FormatOption,
    IgnoreOption,
    MinConfidenceOption,
    OutputOption,
    RedactOption,
    Reporting,
)
from diag._live.options import Backend, Follow
from diag._model.diagnosis import Confidence
from diag._report import Format

EXAMPLES = """
    diag attach slurmctld                    # trace it for 10 s
    diag attach 4711 --duration 60           # Ctrl-C gives the answer so far
    diag attach pbs_mom --save mom.diag      # keep the capture to send on
"""


def attach(
    process: Annotated[str, typer.Argument(metavar="PID|NAME", help="The daemon.")],
    duration: DurationOption = DURATION,
    backend: BackendOption = Backend.AUTO,
    follow: FollowOption = Follow.DAEMON,
    save: SaveOption = None,
    format: FormatOption = Format.TEXT,
    output: OutputOption = None,
    redact: RedactOption = False,
    ignore: IgnoreOption = None,
    min_confidence: MinConfidenceOption = Confidence.POSSIBLE,
) -> None:
    """Trace a running daemon for a few seconds and diagnose it."""
    from diag._live.capture import Capture
    from diag._live.target import find_target

    reporting = Reporting(
        format=format,
        output=output,
        redact=redact,
        ignore=ignore or (),
        min_confidence=min_confidence,
    )
    target = find_target(process)
    capture = Capture(target, backend=backend, follow=follow, duration=duration, warn=warn)
    report_capture(capture, reporting, save, lambda: None)
