"""What the commands that trace a live process share."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from diag._cli.progress import Batches, is_terminal, with_progress
from diag._cli.reporting import Reporting
from diag._cli.signals import stopping_on_signals
from diag._report.output import write_err
from diag._report.printable import printable

if TYPE_CHECKING:
    from diag._check.this_host import HostCheck
    from diag._live.capture import Capture
    from diag._model.records import Record


def warn(text: str) -> None:
    write_err("".join(f"diag: {printable(line)}\n" for line in text.split("\n")))


def report_capture(
    capture: "Capture", reporting: Reporting, save: Path | None, attached: Callable[[], None]
) -> NoReturn:
    """Trace, report and exit. The target is let go before the report is begun."""

    from diag._live.capture import in_turns

    def batches() -> Batches:
        with capture:
            if capture.is_stopping and capture.target.program:
                raise KeyboardInterrupt  # rather than start a command that is no longer wanted
            attached()
            yield from with_progress([capture], in_turns([capture], at_once=bool(save)))

    known = reporting.learn_site(capture.target)
    _report(batches(), [capture], capture.stop, known, reporting, save)


def report_check(check: "HostCheck", reporting: Reporting, save: Path | None) -> NoReturn:
    inspection, known = check.inspection, check.roll.host.settings_read
    if reporting.redact:
        reporting.redactor.learn(known)
    batches = with_progress(inspection.captures, check.batches(at_once=bool(save)))
    _report(batches, inspection.captures, inspection.stop, known, reporting, save)


def _report(
    batches: Batches,
    captures: Sequence["Capture"],
    stop: Callable[[], None],
    known: Sequence["Record"],
    reporting: Reporting,
    save: Path | None,
) -> NoReturn:
    from diag._saved import saving

    def records() -> Generator["Record", None, None]:
        with closing(batches):
            for batch in batches:
                yield from batch
        for harm in filter(None, (capture.side_effect for capture in captures)):
            warn(harm)  # the report may be going to a file or a program
        if save and reporting.redact and is_terminal():
            warn("Tracing has ended. Redacting the capture of a busy daemon can take minutes.")

    with stopping_on_signals(stop), closing(records()) as live:
        saved = saving(live, save, redact=reporting.redact, known=known)
        # Attach before the causes are imported: the fault may be brief.
        reporting.report(chain([next(saved)], saved))
