"""Calls on numbers that are closed, or that are not what the caller takes them for."""

from dataclasses import dataclass, field

from diag._model.calls import ACCEPTS, EPOLLS, FCNTLS, POLLS, READS, SELECTS, SYNCS, WRITES, Call
from diag._model.events import Signal
from diag._state.state import State, Tracker
from diag._state.table import LOG, Closure, Descriptor
from diag._state.tally import Bounded, Tally
from diag._state.tasks import Process, Task
from diag._state.trackers.descriptors import descriptor_of

FD_SETSIZE = 1024
SHORTEST_SWEEP = 3  # failed closes
LONG_SWEEP = 16  # after so many, any hole is allowed; before, one of so many numbers
# Other calls are used to ask whether a number is open.
USES = READS | WRITES | ACCEPTS | EPOLLS | SELECTS | POLLS | SYNCS | {"connect", "sendfile"}


@dataclass(slots=True, eq=False)
class Misuse:
    task: Task
    fd: int  # -1 for select, which does not say
    calls: Tally[Call]
    closure: Closure | None  # the number's latest close before the first of the calls
    held: Descriptor | None  # what the number stood for, if it was open
    after: list[Call] = field(default_factory=list)  # the thread's calls after the first


@dataclass(slots=True, eq=False)
class Sweep:
    """Failed closes of one number after another."""

    task: Task
    calls: Tally[Call]


@dataclass(slots=True, eq=False)
class HighSelect:
    """Signs that a descriptor too large for an fd_set met one."""

    select: Call | None = None  # over more than FD_SETSIZE descriptors
    complaint: Call | None = None  # glibc's last words, or a select that failed
    highest: Descriptor | None = None
    signal: Signal | None = None


class BadDescriptors(Tracker):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.closed: Bounded[tuple[Process, int, bool], Misuse] = Bounded()  # EBADF, POLLNVAL
        self.not_sockets: Bounded[tuple[Process, int, bool], Misuse] = Bounded()
        self.sweeps: Bounded[Task, Sweep] = Bounded(200)
        self.high_selects: Bounded[Process, HighSelect] = Bounded(200)
        state.on_failure(("EBADF",), self._bad)
        state.on_failure(("ENOTSOCK",), self._not_a_socket)
        state.on_success(POLLS, self._polled)
        state.on_success(SELECTS, self._selected)
        state.on_success(("writev",), self._wrote)
        state.on_transfer(LOG, lambda call, task, _: self._wrote(call, task))
        state.on_record(Signal, self._signalled)

    def _bad(self, call: Call, task: Task) -> None:
        if call.name in SELECTS:
            self._selected(call, task)
            self._note(self.closed, -1, call, task)
        elif (call.name == "close" or call.name in FCNTLS) and self._sweeps(call, task):
            self.closed.pop((task.process, self.sweeps[task].calls.first.fd, False), None)
        elif descriptor_of(call, task):
            self._note(self.closed, call.fd, call, task)

    def _sweeps(self, call: Call, task: Task) -> bool:
        sweep = self.sweeps.get(task)
        # Open numbers and sampling leave holes in a sweep.
        apart = abs(call.fd - sweep.calls.last.fd) if sweep else 0
        if sweep and (0 < apart <= LONG_SWEEP or (apart and sweep.calls.count > LONG_SWEEP)):
            sweep.calls.add(call)
            return True
        if not sweep or sweep.calls.count <= LONG_SWEEP:
            self.sweeps[task] = Sweep(task, Tally(call, call))
        return False

    def _not_a_socket(self, call: Call, task: Task) -> None:
        self._note(self.not_sockets, call.fd, call, task)

    def _polled(self, call: Call, task: Task) -> None:
        if "NVAL" in call.outcome:
            for fd in (fd for fd, events in call.ready.items() if "NVAL" in events):
                self._note(self.closed, fd, call, task)

    def _note(
        self, misuses: dict[tuple[Process, int, bool], Misuse], fd: int, call: Call, task: Task
    ) -> None:
        table, key = task.process.table, (task.process, fd, call.name in USES)
        if misuse := misuses.get(key):
            misuse.calls.add(call)
        else:
            calls, after = Tally(call, call), task.follow(key)
            misuses[key] = Misuse(task, fd, calls, table.closed.get(fd), table.open.get(fd), after)

    def _selected(self, call: Call, task: Task) -> None:
        if call.fd > FD_SETSIZE:
            signs = self.high_selects.setdefault(task.process, HighSelect())
            signs.select = call
            if call.error:
                signs.complaint = call

    def _wrote(self, call: Call, task: Task) -> None:
        if "overflow detected" in call.args or "bit out of range" in call.args:
            self.high_selects.setdefault(task.process, HighSelect()).complaint = call

    def _signalled(self, signal: Signal) -> None:
        if signal.name in ("SIGABRT", "SIGSEGV", "SIGBUS"):
            process = self.state.trace_of(signal.source).task(signal.tid).process
            if signs := self.high_selects.get(process):
                signs.signal = signal
                signs.highest = process.table.open.get(max(process.table.open, default=-1))
