"""What the commands that trace a live process share."""

import io
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn, TextIO, cast

import typer

from diag._cli.overwriting import check_apart, check_not_in_use
from diag._cli.reporting import Reporting
from diag._cli.signals import stopping_on_signals
from diag._live.options import Backend, Follow
from diag._report.output import write_err
from diag._report.plain import printable

if TYPE_CHECKING:
    from diag._live.capture import Capture
    from diag._model.records import Record

DURATION = 10.0

BackendOption = Annotated[
    Backend,
    typer.Option("--backend", help="How to trace. auto is eBPF, or strace where that fails."),
]
FollowOption = Annotated[
    Follow,
    typer.Option("--follow", help="daemon leaves a child once it runs another program, as a job."),
]
DurationOption = Annotated[
    float, typer.Option("--duration", "-d", metavar="SECONDS", help="How long to trace.")
]
SaveOption = Annotated[
    Path | None,
    typer.Option("--save", metavar="FILE", readable=False, help="Keep the capture for `analyze`."),
]


def warn(text: str) -> None:
    write_err("".join(f"diag: {printable(line)}\n" for line in text.split("\n")))


def report_capture(
    capture: "Capture", reporting: Reporting, save: Path | None, attached: Callable[[], None]
) -> NoReturn:
    """The target is let go before a word of the report is written."""
    from diag._saved import saving

    is_terminal = bool(sys.stderr and sys.stderr.isatty())

    def records() -> Generator["Record", None, None]:
        with capture:
            if capture.is_stopping and capture.target.program:
                raise KeyboardInterrupt  # rather than start a command that is no longer wanted
            attached()
            batches = _with_progress(capture) if is_terminal else capture
            for batch in batches:
                yield from batch
        if capture.side_effect:  # the report may be going to a file or a program
            warn(capture.side_effect)
        if save and reporting.redact and is_terminal:
            warn("Tracing has ended. Redacting the capture of a busy daemon can take minutes.")

    check_apart(reporting.output, save)
    if not capture.target.program:
        check_not_in_use("--output", reporting.output, capture.target.pid)
        check_not_in_use("--save", save, capture.target.pid)
    known = reporting.learn_site(capture.target)
    with stopping_on_signals(capture.stop), closing(records()) as live:
        saved = saving(live, save, redact=reporting.redact, known=known)
        # Attach before the causes are imported: the fault may be brief.
        reporting.report(chain([next(saved)], saved))


class _Terminal(io.TextIOBase):
    """Standard error, which may be hung up at any moment without ending the capture."""

    encoding = getattr(sys.stderr, "encoding", "utf-8")

    def write(self, text: str) -> int:
        write_err(text)
        return len(text)

    def isatty(self) -> bool:
        return True


def _with_progress(capture: "Capture") -> Iterator[list["Record"]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    from diag._model.calls import Call

    target, calls = capture.target, 0
    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=20),
        TextColumn("{task.completed:.0f}/{task.total:g} s, {task.fields[calls]:,} calls"),
        console=Console(file=cast(TextIO, _Terminal())),
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
        redirect_stderr=False,
    ) as progress:
        label = f"{printable(target.name)} (pid {target.pid}), Ctrl-C to finish"
        bar = progress.add_task(label, total=capture.duration, calls=0)
        progress.console.show_cursor()  # or Ctrl-Z would leave the shell without one
        for batch in capture:
            calls += sum(isinstance(record, Call) for record in batch)
            capture.totals()
            seen = calls + capture.info.sampled_out
            progress.update(bar, completed=capture.seconds, calls=seen, refresh=True)
            yield batch
