"""Traced processes that exited with a failing status, and what they did last."""

from collections.abc import Iterator
from dataclasses import dataclass

from diag._daemons import family_of, profile_named
from diag._model.calls import Call
from diag._model.events import Exit
from diag._model.payloads import is_message
from diag._model.phrases import LONGEST_REASON
from diag._readers.logs.framing import unframe
from diag._rules.cause import CONFIRMED, Fault, Quote, quoted, subject_of
from diag._rules.consequences import failure_in_words
from diag._state.errors import is_an_answer
from diag._state.identity import main_processes, name_of
from diag._state.state import State
from diag._state.tasks import Process
from diag._state.trackers.messages import ALARMED, Message, Messages
from diag._state.trackers.remarks import Remarks

TOGETHER = 20  # lines between the messages of one burst, and from a failure to what it brings on
MOST_QUOTED = 3
CUT = "...\n"  # ends a message that the tracer cut short


@dataclass(frozen=True)
class FailedProcess:
    process: Process
    status: int
    end: Exit | Call
    words: list[Call]  # its last output
    failure: Call | None  # the failed call before that
    is_reported: bool  # its output speaks of that failure

    @property
    def does(self) -> str:
        """A summary, to follow the name of the process."""
        how = f"exited with status {self.status}"
        if self.failure and self.is_reported:
            return f"{how} after {failure_in_words(self.failure)}."
        if said := _text_of(self.words):
            return f"{how}. It said: {said}."
        if self.failure:
            return f"{how}. The last call that failed got {failure_in_words(self.failure)}."
        return f"{how}, and the trace does not show why."

    @property
    def evidence(self) -> list[Quote]:
        remarks = ["its last words", *[""] * len(self.words)]
        words = map(Quote, self.words, remarks)
        return [*quoted(self.failure, "failed just before"), *words, Quote(self.end)]


def failed_process(state: State, process: Process) -> FailedProcess | None:
    """How it failed; None if it lives, ended well, was told to stop, or tracing ended it."""
    end, status = process.end, process.status
    if not end or not status or process.told_to_stop or state[Remarks].side_effect:
        return None
    if any(task.last and task.last.line > end.line for task in process.tasks.values()):
        return None  # in an attached trace, a child was taken for the process
    burst = _last_burst(list(state[Messages].last.get(process, ())))
    words = [each.call for each in burst if each.call.data.strip()]
    words = [*words[: MOST_QUOTED - 1], *words[MOST_QUOTED - 1 :][-1:]]
    if reported := next((each.failure for each in burst if each.failure), None):
        return FailedProcess(process, status, end, words, reported, is_reported=True)
    failure = _failure_before(state, process, words[0] if words else end)
    if failure and is_an_answer(failure) and burst and not _is_grave(burst[0]):
        failure = None  # it was only tidying up
    return FailedProcess(process, status, end, words, failure, is_reported=False)


def _is_grave(message: Message) -> bool:
    return bool(message.failure or ALARMED.search(message.call.data))


def _last_burst(messages: list[Message]) -> list[Message]:
    """The last errors that came together, and what followed; with none, the last messages."""
    grave = [at for at, message in enumerate(messages) if _is_grave(message)]
    if not grave:
        return messages[-MOST_QUOTED:]
    start = grave.pop()
    while grave and messages[start].call.line - messages[grave[-1]].call.line <= TOGETHER:
        start = grave.pop()
    return messages[start:]


def _failure_before(state: State, process: Process, later: Call | Exit) -> Call | None:
    failures = reversed(state[Messages].unreported.get(process, ()))
    return next((each for each in failures if 0 < later.line - each.line <= TOGETHER), None)


def _text_of(words: list[Call]) -> str:
    """The first line of the output, without its time stamp, if it is of a kind to be shown."""
    text = ""
    for call in words:  # a line may come in pieces
        piece = call.data.decode("utf-8", "replace")
        is_cut = len(call.data) < (call.result or 0)
        text += f"{piece}{CUT if is_cut else ''}" if is_message(piece, call.fd) else ""
    line = text.strip().partition("\n")[0]
    framed = unframe(line)
    return (framed.message if framed else line)[:LONGEST_REASON].removesuffix(".")


def _is_meant_to_keep_running(state: State, process: Process) -> bool:
    """Whether a trace's main process was meant to keep running."""
    name = name_of(state, process)
    if profile := profile_named(name):
        return not profile.is_per_job
    if (family := family_of(name)) and name in family.clients:
        return False
    listens = any(each.file.state == "LISTEN" for each in process.table.seen)
    return process is not process.trace.root or listens or process.trace.source.live


def failed_daemons(state: State) -> Iterator[Fault]:
    for process in main_processes(state):
        trace, failed = process.trace, failed_process(state, process)
        if failed and _is_meant_to_keep_running(state, process):
            subject = subject_of(state, process)
            forked = f"It had forked from pid {trace.root.pid}, whose status of 0 means nothing."
            yield Fault(
                key_suffix=subject.process or "",
                is_unplaced=not subject.process,
                does=failed.does,
                confidence=CONFIRMED,
                evidence=failed.evidence,
                subject=subject,
                details=[] if process is trace.root else [forked],
            )
