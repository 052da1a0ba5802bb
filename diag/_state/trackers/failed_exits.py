"""How tasks ended soon after an error, and the signals with which seccomp refuses a call."""

from diag._model.events import Exit, Signal
from diag._state.state import State, Tracker
from diag._state.tally import Bounded
from diag._state.tasks import Task, Trace


class FailedExits(Tracker):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.failed_exits: Bounded[Task, Exit] = Bounded()
        self.failed_traces: set[Trace] = set()  # in which the first process failed
        self.with_status: Exit | None = None  # a first process's latest exit with a bad status
        self.killed_by_filter: Bounded[Task, Exit] = Bounded(100)
        self.trapped: Bounded[Task, Signal] = Bounded(100)
        state.on_record(Exit, self._exited)
        state.on_record(Signal, self._signalled)

    def _exited(self, end: Exit) -> None:
        trace = self.state.trace_of(end.source)
        if end.status and end.tid in (0, trace.root.pid):
            self.with_status = end
        if end.signal == "SIGSYS":
            self.killed_by_filter[trace.task(end.tid)] = end
        elif end.status or end.signal in ("SIGABRT", "SIGSEGV"):
            task = trace.tasks.get(end.tid)
            if task and task.process is trace.root:
                self.failed_traces.add(trace)
            if task and task.trails:
                self.failed_exits[task] = end

    def _signalled(self, signal: Signal) -> None:
        if signal.name == "SIGSYS":
            self.trapped[self.state.trace_of(signal.source).task(signal.tid)] = signal
