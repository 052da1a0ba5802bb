"""Follows forks and execs, so that each task has the right process and table."""

from pathlib import PurePosixPath

from diag._model.calls import EXECS, FORKS, Call
from diag._model.events import SHUTDOWN_SIGNALS, Exit, Forking, Gap, Signal
from diag._model.snapshots import ProcessInfo
from diag._state.state import State, Tracker
from diag._state.tasks import Process, Task


class Lineage(Tracker):
    RUNS_FIRST = True

    def __init__(self, state: State) -> None:
        super().__init__(state)
        state.on_record(Forking, self._forking)
        state.on_record(ProcessInfo, self._described)
        state.on_record(Gap, self._gap)
        state.on_success(FORKS, self._forked)
        state.on_failure(("EAGAIN", "ENOMEM", "ENOSYS", "EPERM", "ERESTARTNOINTR"), self._failed)
        state.on_success(EXECS, self._executed)
        state.on_success(("getpid",), self._told_pid)
        state.on_success(("setsid",), self._detached)
        state.on_record(Signal, self._signalled)
        state.on_record(Exit, self._exited)

    def _forking(self, record: Forking) -> None:
        trace = self.state.trace_of(record.call.source)
        trace.task(record.call.tid)
        trace.forking[record.call.tid] = record.call

    def _forked(self, call: Call, task: Task) -> None:
        if call.result:
            task.process.trace.forked(task, call, call.result)

    def _failed(self, call: Call, task: Task) -> None:
        if call.name in FORKS:
            task.process.trace.forking.pop(task.tid, None)

    def _executed(self, call: Call, task: Task) -> None:
        if task.assumed and task.tid and task.tid != task.process.pid:
            task.process.trace.separate(task)
        process = task.process
        process.executed = call
        process.name = PurePosixPath(call.path).name if call.path else None
        process.table = process.table.after_exec()

    def _told_pid(self, call: Call, task: Task) -> None:
        process = task.process
        if process.pid is None:
            process.pid = call.result
        elif task.assumed and call.result == task.tid != process.pid:
            process.trace.separate(task)

    def _detached(self, call: Call, task: Task) -> None:
        task.process.leads_session = True

    def _signalled(self, signal: Signal) -> None:
        if signal.name in SHUTDOWN_SIGNALS:
            process = self.state.trace_of(signal.source).task(signal.tid).process
            process.told_to_stop = process.told_to_stop or signal

    def _exited(self, end: Exit) -> None:
        if end.status is not None or end.signal:
            process = self.state.trace_of(end.source).task(end.tid).process
            if end.tid in (0, process.pid):
                process.exit = end

    def _described(self, info: ProcessInfo) -> None:
        """A live source says which threads each process that it follows has."""
        if not info.source.live or not info.tids:
            return
        trace = self.state.trace_of(info.source)
        if trace.root.pid is None:
            trace.root.pid = info.pid
        leader = trace.tasks.get(info.pid)
        if leader and leader.process.pid == info.pid:
            process = leader.process
        elif info.pid == trace.root.pid:
            process = trace.root
        else:
            parent = trace.tasks.get(info.parent or 0)
            process = Process(trace, info.pid, parent=parent.process if parent else None)
        process.name = info.name or process.name
        for tid in info.tids:
            if tid not in process.tasks:
                trace.remove(tid)
                trace.add(Task(tid, process))

    def _gap(self, gap: Gap) -> None:
        trace = self.state.trace_of(gap.source)
        trace.gaps += 1
        trace.forking.clear()
        for task in trace.tasks.values():
            task.last, task.trails = None, {}
