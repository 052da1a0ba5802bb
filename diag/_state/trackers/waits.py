"""Where the time went: slow calls by what they waited on, and calls that never returned."""

from collections.abc import Iterator
from dataclasses import dataclass

from diag._model.calls import EXECS, FUTEXES, POLLS, SELECTS, SLEEPS, SYNCS, Call
from diag._model.events import Exit, Signal, Unfinished
from diag._model.source import seconds_between
from diag._state.state import SLOW, State, Tracker
from diag._state.table import Descriptor
from diag._state.tally import Bounded, Tally
from diag._state.tasks import Process, Task
from diag._state.trackers.deaths import Deaths
from diag._state.trackers.descriptors import descriptor_of

TIME_OUT = 0.9  # seconds; a second is the shortest that programs wait for an answer


@dataclass(slots=True, eq=False)
class Wait:
    """One process's slow calls of one name on one path, peer or descriptor. Syncs all count."""

    task: Task
    descriptor: Descriptor | None  # of the longest; for poll and select, if they awaited one
    calls: Tally[Call]
    longest: Call
    before: Call | None  # the previous successful use of the descriptor
    seconds: float = 0.0
    timeouts: int = 0  # calls that ended with nothing
    blocked: "Blocked | None" = None  # if it is one call, which never returned


@dataclass(slots=True, eq=False)
class Blocked:
    """A call that had not returned when the trace ended."""

    task: Task
    call: Call
    descriptor: Descriptor | None
    before: Call | None  # the thread's previous call

    @property
    def seconds(self) -> float | None:
        """How long it is known to have lasted."""
        last = self.task.process.trace.last
        if self.call.duration is not None or not last:
            return self.call.duration
        if last.time is None or self.call.time is None:
            return None
        return max(0.0, last.time - self.call.time)

    @property
    def is_all_there_is(self) -> bool:
        """Whether its thread has done nothing else since the trace began."""
        return self.before is None

    @property
    def ends_the_input(self) -> bool:
        """Whether the recording stops in it. With pids, it could be half of a split call."""
        return not self.call.source.live and self.call.tid == 0

    @property
    def lines_since(self) -> int:
        """How far the other threads ran on."""
        last = self.task.process.trace.last
        return max(0, last.line - self.call.line) if last and last.source is self.call.source else 0


def awaited_descriptor(call: Call, task: Task) -> Descriptor | None:
    """The one descriptor that a call works on or waits for."""
    if call.name not in POLLS and call.name not in SELECTS:
        return descriptor_of(call, task)
    awaited = call.awaited
    if len(awaited) != 1:
        return None
    (fd,) = awaited
    return task.process.table.open.get(fd) or Descriptor(fd, None)


class Waits(Tracker):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.slow: Bounded[tuple[Process, str, object], Wait] = Bounded()
        self._blocked: Bounded[Task, Blocked] = Bounded(20_000)
        self._broken_off: Bounded[Task, Wait] = Bounded(100)
        state.on_slow(self._waited)
        state.on_record(Signal, lambda signal: self._told_to_end(signal, signal.name))
        state.on_record(Exit, lambda end: self._told_to_end(end, end.signal))
        self.interrupted: Bounded[str, tuple[Call, Task]] = Bounded(100)  # by call name
        state.on_failure(("ERESTARTSYS",), self._interrupted)
        state.on_success(SYNCS, self._synced)
        state.on_record(Unfinished, self._unfinished)

    @property
    def blocked(self) -> list[Blocked]:
        latest = (each for task, each in self._blocked.items() if task.last is each.before)
        return [each for each in latest if not self._was_reaped(each)]

    def _was_reaped(self, blocked: Blocked) -> bool:
        """Whether it is an exec at which the tracer let go, and the parent has seen the end."""
        return blocked.call.name in EXECS and self.state[Deaths].has_ended(blocked.task.tid)

    @property
    def broken_off(self) -> list[Wait]:
        """The calls that threads were in when someone ended them, as Ctrl-C ends a hang."""
        return [wait for task, wait in self._broken_off.items() if task.last is wait.longest]

    def __iter__(self) -> Iterator[Wait]:
        """Every wait: those that ended, the longest first, and then those that did not."""
        yield from sorted(self.slow.values(), key=lambda wait: -wait.seconds)
        for each in self.blocked:
            call, held = each.call, each.descriptor
            before = _use_before(call, held)
            yield Wait(each.task, held, Tally(call, call), call, before, each.seconds or 0, 0, each)

    def _interrupted(self, call: Call, task: Task) -> None:
        self.interrupted[call.name] = call, task

    def _synced(self, call: Call, task: Task) -> None:
        if call.duration is not None and call.duration < SLOW:
            self._waited(call, task)

    def _waited(self, call: Call, task: Task) -> None:
        if call.name in FUTEXES or call.name in SLEEPS:
            return
        descriptor = awaited_descriptor(call, task)
        file = descriptor.file if descriptor else None
        target = (file.path or file.peer or descriptor.fd) if descriptor and file else None
        key = (task.process, call.name, call.path or call.address or target)
        before = _use_before(call, descriptor)
        if wait := self.slow.get(key):
            wait.calls.add(call)
        else:
            wait = self.slow[key] = Wait(task, descriptor, Tally(call, call), call, before)
        if (call.duration or 0) > (wait.longest.duration or 0):
            wait.task, wait.descriptor, wait.longest, wait.before = task, descriptor, call, before
        wait.seconds += call.duration or 0
        gave_up = call.result == 0 and (call.name in POLLS or call.name in SELECTS)
        wait.timeouts += gave_up or call.error in ("ETIMEDOUT", "EAGAIN")

    def _told_to_end(self, record: Signal | Exit, signal: str | None) -> None:
        task = self.state.trace_of(record.source).tasks.get(record.tid)
        if signal not in ("SIGINT", "SIGTERM", "SIGKILL") or not task or not (call := task.last):
            return
        if call.result is None or (call.error or "").startswith(("ERESTART", "EINTR")):
            held = awaited_descriptor(call, task)
            before = _use_before(call, held)
            seconds = call.duration or seconds_between(call, record) or 0
            self._broken_off[task] = Wait(task, held, Tally(call, call), call, before, seconds)

    def _unfinished(self, record: Unfinished) -> None:
        call = record.call
        task = self.state.trace_of(call.source).task(call.tid)
        self._blocked[task] = Blocked(task, call, awaited_descriptor(call, task), task.last)


def _use_before(call: Call, descriptor: Descriptor | None) -> Call | None:
    """The descriptor's latest successful use, unless that is this call."""
    return descriptor.last if descriptor and descriptor.last is not call else None
