"""Takes records in one pass and hands each to the trackers that asked for it."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, ClassVar, TypeVar, cast

from diag._model.calls import MULTIPLEXERS, SLEEPS, SYNCS, Call
from diag._model.checkup import Checkup
from diag._model.discovery import modules_of, scheduler_modules
from diag._model.events import CaptureInfo, Exit, Gap, ResetSummaries
from diag._model.records import Record
from diag._model.source import Source
from diag._state.table import Descriptor
from diag._state.tasks import Count, Task, Trace

CallHandler = Callable[[Call, Task], None]
TransferHandler = Callable[[Call, Task, Descriptor], None]
WindowHandler = Callable[[list[Call], Trace], None]

SLOW = 0.01  # seconds from which a call is a wait
WINDOW = 2048  # consecutive calls that window handlers see at once
# With time stamps but no durations, the next call tells how long one of these took. For other
# calls the time may have gone into computing, or into calls that were filtered out.
_TIMED_BY_THE_NEXT = MULTIPLEXERS | SLEEPS | SYNCS | {"flock"}
_RUN_THEIR_TIME = MULTIPLEXERS | SLEEPS  # when they return 0

R = TypeVar("R")
T = TypeVar("T", bound="Tracker")


class Tracker:
    """Subscribes, in its constructor, to what it needs, and keeps a bounded summary of it.

    Every subclass in `trackers/` is run. `state[SomeTracker]` gives its instance.
    """

    RUNS_FIRST: ClassVar[bool] = False  # it keeps the tasks or tables that other handlers read

    def __init__(self, state: "State") -> None:
        self.state = state


@cache
def tracker_classes() -> list[type[Tracker]]:
    found = (*modules_of("diag._state.trackers"), *scheduler_modules("trackers"))
    modules = {module.__name__ for module in found}
    kinds = (kind for kind in Tracker.__subclasses__() if kind.__module__ in modules)
    return sorted(kinds, key=lambda kind: not kind.RUNS_FIRST)


class State:
    def __init__(self) -> None:
        self.sources: list[Source] = []
        self.traces: dict[str, Trace] = {}
        self.capture: CaptureInfo | None = None  # the latest; with one, the input is live
        self.captures: dict[int, CaptureInfo] = {}  # of each daemon, by its place
        self.checkup: Checkup | None = None
        self.transfer_handlers: dict[str, list[TransferHandler]] = defaultdict(list)
        self._on_success: dict[str, list[CallHandler]] = defaultdict(list)
        self._on_failure: dict[str, list[CallHandler]] = defaultdict(list)
        self._on_record: dict[type, list[Callable[[Any], None]]] = defaultdict(list)
        self._on_slow: list[CallHandler] = []
        self._on_window: list[WindowHandler] = []
        self._window: list[Call] = []
        self._trackers: dict[type[Tracker], Tracker] = {}
        for kind in tracker_classes():
            self[kind]

    def reset_summaries(self) -> None:
        """Forget what has been summarised, but not the tasks and their descriptors."""
        self._close_window()
        kinds = list(self._trackers)
        # Cleared in place, because `feed` holds on to them.
        self.transfer_handlers.clear()
        for handlers in (self._on_success, self._on_failure, self._on_record, self._trackers):
            handlers.clear()
        self._on_slow.clear()
        self._on_window.clear()
        for trace in self.traces.values():
            trace.reset_summaries()
        for kind in kinds:
            self[kind]

    def __getitem__(self, kind: type[T]) -> T:
        """The tracker of this class, made if need be."""
        if kind not in self._trackers:
            self._trackers[kind] = kind(self)
        return cast(T, self._trackers[kind])

    def on_success(self, names: Iterable[str], handler: CallHandler) -> None:
        for name in names:
            self._on_success[name].append(handler)

    def on_failure(self, errors: Iterable[str], handler: CallHandler) -> None:
        for error in errors:
            self._on_failure[error].append(handler)

    def on_slow(self, handler: CallHandler) -> None:
        """Any call that took SLOW or longer, before its other handlers."""
        self._on_slow.append(handler)

    def on_transfer(self, role: str, handler: TransferHandler) -> None:
        """Successful reads and writes on descriptors that were given this role."""
        self.transfer_handlers[role].append(handler)

    def on_window(self, handler: WindowHandler) -> None:
        """Runs of consecutive calls with no gap in them. Every call is in one."""
        self._on_window.append(handler)

    def on_record(self, kind: type[R], handler: Callable[[R], None]) -> None:
        """Records other than calls, by exact type."""
        self._on_record[kind].append(handler)

    def trace_of(self, source: Source) -> Trace:
        if source.trace not in self.traces:
            self.traces[source.trace] = Trace(source)
        return self.traces[source.trace]

    @property
    def has_calls(self) -> bool:
        return any(trace.calls for trace in self.traces.values())

    def is_target(self, pid: int | None) -> bool:
        """Whether it is a daemon that a live capture was asked to look at."""
        return any(capture.pid == pid for capture in self.captures.values())

    def target_named(self, name: str | None) -> CaptureInfo | None:
        return next((each for each in self.captures.values() if each.process == name), None)

    def feed(self, records: Iterable[Record]) -> None:
        """Take records, and later more. This loop is the hot path: keep it flat."""
        source, window = None, self._window
        on_success, on_failure = self._on_success.get, self._on_failure.get
        for call in records:
            if not isinstance(call, Call):
                self.take(call)
                continue
            if call.source is not source:
                if source is not None and call.source.trace != source.trace:
                    self._close_window()
                source = call.source
                trace = self.trace_of(source)
                find_task, counts = trace.tasks.get, trace.counts
            task = find_task(call.tid) or trace.task(call.tid)
            if task.trails:
                task.extend_trails(call)
            name, duration = call.name, call.duration
            count = counts.get(name) or counts.setdefault(name, Count())
            if duration is None:
                self._infer_durations(call, task)
            else:
                count.seconds += duration
                if duration >= SLOW:
                    self._waited(call, task)
            if call.error is not None:
                count.calls += 1
                count.errors += 1
                for handler in on_failure(call.error, ()):
                    handler(call, task)
            elif call.result is not None:
                count.calls += 1
                for handler in on_success(name, ()):
                    handler(call, task)
            task.last = trace.last = call
            window.append(call)
            if len(window) >= WINDOW:
                self._close_window()
        self._close_window()

    def take(self, record: Record) -> None:
        """Handle a record that is not a call."""
        if isinstance(record, Gap):
            self._close_window()
        for handler in self._on_record.get(type(record), ()):
            handler(record)
        if isinstance(record, Exit):
            self.trace_of(record.source).remove(record.tid)
        elif isinstance(record, Source):
            self.sources.append(record)
        elif isinstance(record, CaptureInfo):
            self.capture = self.captures[record.place] = record
        elif isinstance(record, Checkup):
            self.checkup = record
        elif isinstance(record, ResetSummaries):
            self.reset_summaries()

    def _waited(self, call: Call, task: Task) -> None:
        for handler in self._on_slow:
            handler(call, task)

    def _infer_durations(self, call: Call, task: Task) -> None:
        previous = task.last
        if previous and previous.duration is None and previous.name in _TIMED_BY_THE_NEXT:
            apart = (call.time or 0) - (previous.time or call.time or 0)
            if apart >= SLOW and apart != 1:  # with whole seconds, one tick means nothing
                previous.duration = apart
                self._waited(previous, task)
        if call.result == 0 and call.name in _RUN_THEIR_TIME and (call.timeout or 0) >= SLOW:
            call.duration = call.timeout
            self._waited(call, task)

    def _close_window(self) -> None:
        if not self._window:
            return
        trace = self.trace_of(self._window[0].source)
        trace.first = trace.first or self._window[0]
        trace.calls += len(self._window)
        for handler in self._on_window:
            handler(self._window, trace)
        self._window.clear()
