"""Reads the log lines that a traced process writes, as if from its log."""

from diag._model.calls import WRITES, Call
from diag._model.logs import LogLine
from diag._readers.logs.framing import Framed, unframe
from diag._state.state import State, Tracker
from diag._state.table import LOG, Descriptor
from diag._state.tally import Bounded
from diag._state.tasks import Task
from diag._state.trackers.facts import Facts

STANDARD_ERROR = 2
MOST_LINES = 20  # of one write
LONGEST_LINE = 2000
# A process that floods its log repeats itself, and decoding every write would be slow.
READ_IN_FULL = 2000
THEN_ONE_IN = 16


class WrittenLines(Tracker):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._facts = state[Facts]
        self._writes = 0
        self._unended: Bounded[Task, str] = Bounded(100)  # stderr is written in pieces
        state.on_transfer(LOG, self._logged)
        state.on_success(("write", "writev"), self._wrote)

    def _wrote(self, call: Call, task: Task) -> None:
        if call.fd == STANDARD_ERROR:
            descriptor = task.process.table.open.get(STANDARD_ERROR)
            if descriptor and descriptor.role != LOG:
                self._logged(call, task, descriptor)

    def _logged(self, call: Call, task: Task, descriptor: Descriptor) -> None:
        if call.name not in WRITES:
            return
        self._writes += 1
        if self._writes > READ_IN_FULL and self._writes % THEN_ONE_IN and not _is_grave(call):
            return
        data = call.data
        text = self._unended.pop(task, "") + data.decode("utf-8", "replace")
        *lines, rest = text.split("\n", MOST_LINES)
        if len(data) < (call.result or 0):
            lines.append(rest.rpartition(" ")[0])  # the tracer cut it, perhaps within a name
        elif call.fd != STANDARD_ERROR or len(rest) > LONGEST_LINE:
            lines.append(rest)
        elif rest:
            self._unended[task] = rest
        for line in filter(None, lines):
            framed = unframe(line[:LONGEST_LINE]) or Framed("stderr", None, line[:LONGEST_LINE])
            pid = task.process.pid
            place = (call.source, call.line, call.time, call.text)
            record = LogLine(*place, framed.format, framed.message, framed.daemon, pid)
            self._facts.read(record, task.process)


def _is_grave(call: Call) -> bool:
    return "fatal" in call.args or "ERROR" in call.args
