"""The progress bars, which show only if standard error is a terminal."""

import io
import sys
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, TypeVar

from diag._report.output import write_err
from diag._report.printable import printable

if TYPE_CHECKING:
    from rich.progress import Progress, ProgressColumn

    from diag._live.capture import Capture
    from diag._model.records import Record

DELAY, REFRESH = 0.7, 0.2  # seconds before the reading bar appears, and between its updates
LARGE = 1 << 20  # bytes; less may be someone pasting into the terminal

T = TypeVar("T")
Batches = Generator[list["Record"], None, None]


def is_terminal() -> bool:
    return bool(sys.stderr and sys.stderr.isatty())


def _bar(*columns: "str | ProgressColumn", file: Any = None, **settings: Any) -> "Progress":
    from rich.console import Console
    from rich.progress import Progress

    console = Console(file=file, stderr=True)
    return Progress(*columns, console=console, transient=True, redirect_stdout=False, **settings)


class ReadingBar:
    def __init__(self) -> None:
        self._due = time.monotonic() + DELAY if is_terminal() else None
        self._bar: Progress | None = None

    def update(self, done: int, total: int) -> None:
        if self._due is None or done < LARGE or time.monotonic() < self._due:
            return
        self._due = time.monotonic() + REFRESH
        if self._bar is None:
            from rich.progress import BarColumn, DownloadColumn, TimeRemainingColumn

            columns = "Reading", BarColumn(), DownloadColumn(), TimeRemainingColumn()
            self._bar = _bar(*columns, auto_refresh=False)
            self._bar.add_task("", total=None)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=done, total=total or None, refresh=True)

    def until_end_of(self, records: Iterable[T]) -> Iterator[T]:
        """The same records. The bar goes before the report comes."""
        return chain(records, iter(self.close, None))

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
        self._bar = self._due = None


class _Terminal(io.TextIOBase):
    """Standard error, which may be hung up at any moment without ending the capture."""

    encoding = getattr(sys.stderr, "encoding", "utf-8")

    def write(self, text: str) -> int:
        write_err(text)
        return len(text)

    def isatty(self) -> bool:
        return True


def with_progress(captures: Sequence["Capture"], batches: Iterable[list["Record"]]) -> Batches:
    """The batches, with a bar of the captures' seconds and calls once they are attached."""
    rest = iter(batches)
    yield from islice(rest, 1)
    if not (captures and is_terminal()):
        yield from rest
        return
    from rich.progress import BarColumn, TextColumn

    first = captures[0]
    alone = f"{printable(first.target.name)} (pid {first.target.pid})"
    label = f"{f'{len(captures)} daemons' if captures[1:] else alone}, Ctrl-C to finish"
    figures = "{task.completed:.0f}/{task.total:g} s, {task.fields[calls]:,} calls"
    columns = TextColumn("{task.description}", markup=False), BarColumn(20), TextColumn(figures)
    with _bar(*columns, file=_Terminal(), auto_refresh=False, redirect_stderr=False) as bar:
        task = bar.add_task(label, total=first.duration, calls=0)
        bar.console.show_cursor()  # or Ctrl-Z would leave the shell without one
        due = 0.0
        for batch in rest:
            if (
                going := [each for each in captures if each.seconds_left > 0]
            ) and time.monotonic() >= due:
                for capture in going:
                    capture.totals()
                calls = sum(each.calls + each.info.sampled_out for each in captures)
                due = time.monotonic() + REFRESH
                bar.update(task, completed=going[0].seconds, calls=calls, refresh=True)
            yield batch


@contextmanager
def counting_nodes(total: int) -> Iterator[Callable[[], None]]:
    """A function to call as each node answers."""
    from rich.progress import BarColumn, MofNCompleteColumn, TimeElapsedColumn

    columns = BarColumn(), MofNCompleteColumn(), "nodes", TimeElapsedColumn()
    with _bar(*columns, disable=not is_terminal()) as bar:
        task = bar.add_task("", total=total)
        yield lambda: bar.advance(task)
