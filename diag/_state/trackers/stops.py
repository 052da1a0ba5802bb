"""The signals that stopped traced processes, and those that let them go on."""

from dataclasses import dataclass

from diag._model.events import STOPPING_SIGNALS, Exit, Signal
from diag._model.source import is_later
from diag._state.state import State, Tracker
from diag._state.tally import Bounded
from diag._state.tasks import Process


@dataclass(slots=True, eq=False)
class Stop:
    process: Process
    sent: Signal | None = None  # it names the sender
    began: Signal | None = None
    continued: Signal | None = None

    @property
    def lasts(self) -> bool:
        """Whether the process has done nothing since. A filter may hide the SIGCONT."""
        if not self.began or self.continued:
            return False
        task = self.process.tasks.get(self.began.tid)
        return not (task and task.last and is_later(task.last, self.began))


class Stops(Tracker):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.latest: Bounded[Process, Stop] = Bounded()  # of the living processes
        state.on_record(Signal, self._signalled)
        state.on_record(Exit, self._exited)

    def _signalled(self, signal: Signal) -> None:
        if signal.name not in STOPPING_SIGNALS and signal.name != "SIGCONT":
            return
        process = self.state.trace_of(signal.source).task(signal.tid).process
        stop = self.latest.get(process)
        if signal.name == "SIGCONT":
            if stop:
                stop.continued = stop.continued or signal
        elif not signal.stopped:
            self.latest[process] = Stop(process, sent=signal)
        elif stop and not stop.began and not stop.continued:
            stop.began = signal
        elif not (stop and stop.lasts):  # each thread tells of the same stop
            self.latest[process] = Stop(process, began=signal)

    def _exited(self, end: Exit) -> None:
        if self.latest and (task := self.state.trace_of(end.source).tasks.get(end.tid)):
            self.latest.pop(task.process, None)
