"""Remembers what only the HTML report shows. It runs when that report is asked for."""

from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from typing import Generic, TypeVar

from diag._model.calls import DUPS, Call
from diag._model.logs import LogLine
from diag._model.source import Source
from diag._report.html.activity import Activity
from diag._state.state import State, Tracker
from diag._state.tally import Bounded
from diag._state.tasks import Process, Task, Trace
from diag._state.trackers.descriptors import CREATORS

AROUND = 3  # lines on each side of evidence
MOST_TRACES = 50
MOST_KINDS = 2000
MILESTONES = ("bind", "listen", "connect", "shutdown", "close")

T = TypeVar("T")


class Ends(Generic[T]):
    """The first and the last items of a stream."""

    def __init__(self, first: int, last: int) -> None:
        self.first: list[T] = []
        self.last: deque[T] = deque(maxlen=last)
        self.count = 0
        self._room = first

    def add(self, item: T) -> None:
        (self.first if self.count < self._room else self.last).append(item)
        self.count += 1

    def runs(self) -> list[list[T]]:
        """One run if nothing was left out, else two."""
        is_whole = self.count == len(self.first) + len(self.last)
        return [[*self.first, *self.last]] if is_whole else [self.first, [*self.last]]


class History(Tracker):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.activity: dict[Trace, Activity] = {}
        self.lives: Bounded[tuple[Process, int], Ends[Call]] = Bounded(1000)  # by descriptor
        self.processes: Bounded[tuple[str, int], Process] = Bounded(5000)
        self._windows: Ends[list[Call]] = Ends(10, 10)
        self._log_lines: Ends[LogLine] = Ends(15_000, 15_000)
        # Evidence is chosen at the end. It is mostly the first or the last call of its kind.
        self._firsts: dict[Hashable, list[Call]] = {}
        self._lasts: Bounded[Hashable, list[Call]] = Bounded(MOST_KINDS)
        state.on_window(self._saw)
        state.on_record(LogLine, self._log_lines.add)
        state.on_success((*CREATORS, *DUPS, *MILESTONES), self._lived)
        state.on_failure(("EINPROGRESS",), self._lived)

    def runs(self) -> Iterator[Sequence[Call | LogLine]]:
        """Every stretch of consecutive records that was kept."""
        for windows in self._windows.runs():
            yield from windows
        yield from (*self._firsts.values(), *self._lasts.values())
        yield from self._log_lines.runs()

    def source_named(self, name: str) -> Source | None:
        return next((source for source in self.state.sources if source.name == name), None)

    def _saw(self, window: list[Call], trace: Trace) -> None:
        if trace in self.activity or len(self.activity) < MOST_TRACES:
            self.activity.setdefault(trace, Activity(window[0])).add(window)
        self._windows.add(window.copy())
        kinds = [(trace, call.name, call.error, call.fd) for call in window]
        lasts = {kind: index for index, kind in enumerate(kinds)}
        firsts = {kind: index for index, kind in reversed(list(enumerate(kinds)))}
        for kind, index in firsts.items():
            if kind not in self._firsts and len(self._firsts) < MOST_KINDS:
                self._firsts[kind] = around(window, index)
            self._lasts[kind] = around(window, lasts[kind])

    def _lived(self, call: Call, task: Task) -> None:
        key = (task.process, call.fd if call.name in MILESTONES else call.result or 0)
        if key not in self.lives:
            self.lives[key] = Ends(60, 60)
        self.lives[key].add(call)
        self.processes[call.source.name, call.tid] = task.process


def around(run: Sequence[T], index: int) -> list[T]:
    return list(run[max(0, index - AROUND) : index + AROUND + 1])
