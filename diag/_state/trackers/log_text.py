"""Spots log lines in writes: which descriptors are logs, and where else such lines go."""

import re
from dataclasses import dataclass

from diag._model.calls import OPENS, WRITES, Call
from diag._model.files import is_log_path
from diag._model.logs import DIGITS_AS_ZERO
from diag._state.state import State, Tracker
from diag._state.table import LOG, Closure, Descriptor
from diag._state.tally import Bounded, Tally, counted
from diag._state.tasks import Process, Task
from diag._state.trackers.descriptors import descriptor_of

_STAMP = re.compile(
    r"(?:\[|[A-Z]{1,7}:? )?"
    r"(?:\d{1,4}[-/]\d\d?(?:[-/]\d{2,4})?[ T]|[A-Z][a-z]{2} [ \d]\d )?\d\d:\d\d:\d\d"
)
COMPARED = 6  # bytes at the start of a line
_NOT_A_FILE = ("EPIPE", "ENOTCONN", "ECONNRESET", "EDESTADDRREQ", "ECONNREFUSED")


def is_log_text(call: Call) -> bool:
    """Whether a write begins with a time stamp."""
    start = call.args.find('"') + 1
    if call.args.startswith("\\x", start):
        return bool(_STAMP.match(call.data[:40].decode("latin-1")))
    return bool(_STAMP.match(call.args, start))


def _reads_like(call: Call, model: Call | None) -> bool:
    """Whether a write begins as the log's last line did, for logs without time stamps."""
    if not model or model.name != call.name:
        return False
    mine, theirs = (each.data[:COMPARED].translate(DIGITS_AS_ZERO) for each in (call, model))
    is_text = len(mine) == COMPARED and mine.isascii() and mine.decode().isprintable()
    return is_text and mine == theirs


@dataclass(slots=True, eq=False)
class Stray:
    """Writes to a descriptor that may only have the number of a log."""

    task: Task
    descriptor: Descriptor
    closure: Closure | None  # of the log, if that was seen
    lines: Tally[Call] | None = None  # the log lines among them
    failed: Call | None = None  # the first that failed as only sockets and pipes do
    shared: bool = False  # it carries other data too
    log_resumed: bool = False  # lines have reached the log since


class LogText(Tracker):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.strays: Bounded[tuple[Process, int], Stray] = Bounded(500)
        state.on_success(WRITES, self._wrote)
        state.on_failure(_NOT_A_FILE, self._failed)

    def _wrote(self, call: Call, task: Task) -> None:
        table = task.process.table
        descriptor = table.open[call.fd]
        if descriptor.role == LOG:
            return
        stamped = is_log_text(call)
        if (stamped or _is_worth_a_look(descriptor)) and _is_log(descriptor, stamped):
            self._found_log(call, task, descriptor)
        elif call.fd in table.closed_logs:
            self._wrote_elsewhere(call, task, descriptor, stamped)

    def _found_log(self, call: Call, task: Task, descriptor: Descriptor) -> None:
        descriptor.role = LOG
        for fd, closure in list(task.process.table.closed_logs.items()):
            if fd == call.fd or closure.descriptor.file.path == descriptor.file.path:
                del task.process.table.closed_logs[fd]
                if stray := self.strays.get((task.process, fd)):
                    stray.log_resumed = True
        for handler in self.state.transfer_handlers.get(LOG, ()):
            handler(call, task, descriptor)

    def _wrote_elsewhere(self, call: Call, task: Task, target: Descriptor, stamped: bool) -> Stray:
        closure, key = task.process.table.closed_logs.get(call.fd), (task.process, call.fd)
        stray = self.strays.get(key)
        superseded = stray and (not stray.lines or (closure and not stray.closure))
        if not stray or (superseded and stray.descriptor is not target):
            stray = self.strays[key] = Stray(task, target, closure)
        if stamped or (closure and _reads_like(call, closure.descriptor.last)):
            stray.lines = counted(stray.lines, call)
            stray.log_resumed = False
        elif stray.descriptor is target:
            stray.shared = True
        return stray

    def _failed(self, call: Call, task: Task) -> None:
        descriptor = descriptor_of(call, task)
        if not descriptor or call.name not in WRITES:
            return
        stamped = is_log_text(call)
        if stamped or call.fd in task.process.table.closed_logs:
            stray = self._wrote_elsewhere(call, task, descriptor, stamped)
            if stray.lines and stray.lines.last is call:
                stray.failed = stray.failed or call


def _is_worth_a_look(descriptor: Descriptor) -> bool:
    """True once for each file, whose name is then decoded to see if it is a log."""
    if descriptor.examined:
        return False
    descriptor.examined = True
    return descriptor.opened is None or descriptor.opened.name in OPENS


def _is_log(descriptor: Descriptor, stamped: bool) -> bool:
    file = descriptor.file
    if descriptor.opened is None and (descriptor.fd == 2 or (stamped and descriptor.fd == 1)):
        return True
    if file.kind == "unknown":
        return stamped
    appends = descriptor.opened is None or "O_APPEND" in descriptor.opened.args
    return file.kind == "file" and (is_log_path(file.path) or (stamped and appends))
