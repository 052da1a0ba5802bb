"""Splits a log into runs, and keeps the errors that led up to each daemon's last failure."""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from diag._daemons import daemon_of_service
from diag._model.logs import LogLine
from diag._model.source import seconds_between
from diag._state.fact import Fact
from diag._state.state import State, Tracker
from diag._state.tally import Bounded
from diag._state.trackers.facts import CHILD_DIED, EXITED, FATAL, LAST_SECONDS, LAST_WORDS, Facts
from diag._state.trackers.log_errors import LogError, LogErrors
from diag._state.trackers.logs_read import Log

STARTING = 60  # seconds; a run that is shorter never got going
KEPT = 30  # of a log's latest errors


class Complaint(NamedTuple):
    """One line of an error."""

    error: LogError
    line: LogLine
    place: int  # among its log's lines


@dataclass(slots=True, eq=False)
class Ending:
    """How a run ended, as the daemon or its supervisor logged it."""

    fact: Fact
    line: LogLine
    started: LogLine | None
    complaints: list[Complaint]  # those of a run that never got going, or else the last few

    @property
    def was_starting(self) -> bool:
        """Whether the log shows that it had only just begun."""
        lasted = seconds_between(self.started, self.line) if self.started else None
        return lasted is not None and lasted <= STARTING


class Runs(Tracker):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.failures: Bounded[tuple[Log, str | None], Ending] = Bounded(5000)  # each one's last
        self.last_words: set[LogError] = set()  # the errors that led up to a failure
        self._recent: Bounded[Log, deque[Complaint]] = Bounded(5000)
        self._speakers: Bounded[object, Log] = Bounded(5000)
        state[LogErrors].listeners.append(self._complained)
        state[Facts].on((FATAL, EXITED), self._ended)
        state[Facts].on((CHILD_DIED,), self._child_died)

    def _complained(self, error: LogError) -> None:
        log, line = error.fact.log, error.fact.lines.last
        self._speakers[line.source, log.host, log.daemon] = log
        recent = self._recent.setdefault(log, deque(maxlen=KEPT))
        recent.append(Complaint(error, line, log.lines))

    def _ended(self, fact: Fact) -> None:
        if fact.kind is FATAL or fact.number("status"):
            self._failed(fact, fact.log, None)
        else:
            self._recent.pop(fact.log, None)

    def _child_died(self, fact: Fact) -> None:
        name = fact.named_daemon or daemon_of_service(fact["name"])
        if fact.number("status"):
            own = self._speakers.get((fact.lines.last.source, fact.log.host, name))
            self._failed(fact, own, name)

    def _failed(self, fact: Fact, own: Log | None, child: str | None) -> None:
        line, known = fact.lines.last, self.failures.get((fact.log, child))
        ending = Ending(fact, line, own.started if own else None, [])
        if own:
            ending.complaints = _leading_to(ending, own, self._recent.pop(own, deque()))
        if known and _is_same_death(known, ending):
            known.complaints += ending.complaints
        else:
            self.failures[fact.log, child] = ending
        self.last_words.update(each.error for each in ending.complaints)


def _leading_to(ending: Ending, log: Log, recent: deque[Complaint]) -> list[Complaint]:
    def is_close(complaint: Complaint) -> bool:
        waited = seconds_between(complaint.line, ending.line)
        return (
            log.lines - complaint.place <= LAST_WORDS if waited is None else waited <= LAST_SECONDS
        )

    began = ending.started.line if ending.started and ending.was_starting else ending.line.line
    return [each for each in recent if each.line.line >= began or is_close(each)]


def _is_same_death(known: Ending, ending: Ending) -> bool:
    """Whether a fatal message is only followed up, by more of it or by the exit status."""
    is_own = ending.fact.kind is not CHILD_DIED
    is_near = ending.line.line - known.line.line <= LAST_WORDS
    is_soon = (seconds_between(known.line, ending.line) or 0) <= 1
    return is_own and is_near and is_soon and known.started is ending.started
