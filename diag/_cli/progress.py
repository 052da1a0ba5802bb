"""A progress bar for inputs that take a while."""

import sys
import time
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

PATIENCE = 0.7  # seconds before it appears
LARGE = 1 << 20  # bytes; less may be someone pasting into the terminal

T = TypeVar("T")


class ReadingBar:
    """Shows nothing unless standard error is a terminal."""

    def __init__(self) -> None:
        self._due = time.monotonic() + PATIENCE if sys.stderr and sys.stderr.isatty() else None
        self._bar: Progress | None = None

    def update(self, done: int, total: int) -> None:
        if self._due is None or done < LARGE or time.monotonic() < self._due:
            return
        self._due = time.monotonic() + 0.2
        self._bar = self._bar or _started()
        self._bar.update(self._bar.task_ids[0], completed=done, total=total or None, refresh=True)

    def until_end_of(self, records: Iterable[T]) -> Iterator[T]:
        """The same records. The bar goes before the report comes."""
        return chain(records, iter(self.close, None))

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
        self._bar = self._due = None


def _started() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

    columns = "Reading", BarColumn(), DownloadColumn(), TimeRemainingColumn()
    bar = Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
    )
    bar.add_task("", total=None)
    bar.start()
    return bar
