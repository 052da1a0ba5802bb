"""What processes asked of munged, and what came of it."""

from dataclasses import dataclass

from diag._model.calls import READS, STATS, Call
from diag._state.state import State, Tracker
from diag._state.table import Descriptor
from diag._state.tally import Bounded, Tally, counted
from diag._state.tasks import Process, Task
from diag._state.trackers.descriptors import Descriptors, use

ROLE = "munge"
# munged's answer begins with one of libmunge's error numbers, a length and that error's text.
_VERDICTS = {14: "Invalid", 15: "Expired", 16: "Rewound"}


@dataclass(slots=True, eq=False)
class Attempts:
    process: Process
    path: str
    calls: Tally[Call]


class Munge(Tracker):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        state[Descriptors]
        self.failing: Bounded[str, Attempts] = Bounded(100)  # by trace, since its last success
        self.reached = False
        self.refusals: dict[str, tuple[Process, Tally[Call]]] = {}  # by verdict
        state.on_failure(("ENOENT", "ECONNREFUSED"), self._failed)
        state.on_success(("connect", "bind"), self._reached)
        state.on_transfer(ROLE, self._answered)

    def _failed(self, call: Call, task: Task) -> None:
        if "munge" in call.args and (path := _socket_path(call)):
            if attempts := self.failing.get(call.source.trace):
                attempts.calls.add(call)
            else:
                self.failing[call.source.trace] = Attempts(task.process, path, Tally(call, call))

    def _reached(self, call: Call, task: Task) -> None:
        if "munge" in call.args and _socket_path(call):
            self.reached = True
            self.failing.pop(call.source.trace, None)
            descriptor = use(call, task)
            descriptor.role = descriptor.role or ROLE

    def _answered(self, call: Call, task: Task, descriptor: Descriptor) -> None:
        if call.name not in READS or not 20 < (call.result or 0) < 1000:
            return
        data = call.data
        verdict = _VERDICTS.get(data[0]) if data else None
        if verdict and data[2:].startswith(f"{verdict} cred".encode()):
            known = self.refusals.get(verdict)
            self.refusals[verdict] = task.process, counted(known[1] if known else None, call)


def _socket_path(call: Call) -> str | None:
    """libmunge checks the socket with stat before it connects."""
    address = call.address
    path = call.path if call.name in STATS else address.host if address else None
    name = (path or "").rpartition("/")[2]
    return path if "munge" in name and "sock" in name and not name.endswith(".lock") else None
