"""What each process said last, and the failed call that each of its messages is about."""

import re
from collections import deque
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple

from diag._model.calls import Call
from diag._state.errors import ERRNO_NAMES, is_harmless, reason_of
from diag._state.state import State, Tracker
from diag._state.table import LOG
from diag._state.tally import Bounded, Tally
from diag._state.tasks import Process, Task

KEPT_MESSAGES, KEPT_FAILURES = 8, 16
NEAR, AT_ONCE = 200, 6  # lines from a failure to a message that names it, and to one that does not
ALARMED = re.compile(rb"(?i)error|fatal|fail|cannot|can't|could ?n[o']t|unable")
_SYSLOG = re.compile(r'[^"]*"<\d{1,3}>')


class Message(NamedTuple):
    call: Call
    failure: Call | None  # what it reports


@dataclass(slots=True, eq=False)
class Report:
    """The messages about one process's failures of one call, with one error, on one object."""

    process: Process
    failures: Tally[Call]
    message: Call  # the latest


class Messages(Tracker):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.last: Bounded[Process, deque[Message]] = Bounded(500)
        self.unreported: Bounded[Process, deque[Call]] = Bounded(500)
        self.reports: Bounded[object, Report] = Bounded(500)
        state.on_failure(ERRNO_NAMES, self._failed)
        state.on_success(("write", "writev", "send", "sendto"), self._wrote)

    def _failed(self, call: Call, task: Task) -> None:
        if not is_harmless(call):
            if (failures := self.unreported.renew(task.process)) is None:
                failures = self.unreported[task.process] = deque(maxlen=KEPT_FAILURES)
            failures.append(call)

    def _wrote(self, call: Call, task: Task) -> None:
        process = task.process
        is_output = call.fd in (1, 2) or process.table.open[call.fd].role == LOG
        if not (is_output or (call.name.startswith("send") and _SYSLOG.match(call.args))):
            return
        failure = self._reported_by(call, process) if call.fd != 1 else None
        if (messages := self.last.renew(process)) is None:
            messages = self.last[process] = deque(maxlen=KEPT_MESSAGES)
        messages.append(Message(call, failure))
        if failure:
            self.unreported[process].clear()
            key = (process, failure.name, failure.error, failure.path or failure.address)
            if report := self.reports.get(key):
                report.failures.add(failure)
                report.message = call
            else:
                self.reports[key] = Report(process, Tally(failure, failure), call)

    def _reported_by(self, message: Call, process: Process) -> Call | None:
        failures = self.unreported.get(process)
        if not failures or message.line - failures[-1].line > NEAR:
            return None
        own = [each for each in reversed(failures) if each.tid == message.tid]
        if not own:
            return None
        text = message.data
        is_alarmed = ALARMED.search(text)
        reasons = {error: reason_of(error).encode() for error in {each.error for each in own}}
        explained = [each for each in own if reasons[each.error] in text]
        named = [each for each in explained or (own if is_alarmed else ()) if _names(text, each)]
        is_next = is_alarmed and message.line - (own[0].resumed or own[0].line) <= AT_ONCE
        guessed = own[:1] if is_next and own[0].error != "ENOENT" else []
        return next(iter(named or explained or guessed), None)


def _names(text: bytes, failure: Call) -> bool:
    name = PurePosixPath(failure.path or "").name
    return len(name) > 2 and name.encode() in text
