"""The one rule for whether a logged fault is over. docs/recovery.md states it."""

import re
from collections.abc import Sequence
from enum import IntEnum
from functools import partial
from typing import NamedTuple

from diag._daemons import GENERIC, Kind, kinds, profile_named
from diag._daemons.loading import loaded
from diag._daemons.profile import Repeats
from diag._model.logs import LogLine
from diag._model.node_sets import short_name
from diag._model.snapshots import ProcessInfo
from diag._model.source import Source, is_later, seconds_between
from diag._state.fact import Fact
from diag._state.identity import full_name
from diag._state.state import State, Tracker
from diag._state.tally import Bounded
from diag._state.trackers.facts import STARTED, Facts
from diag._state.trackers.logs_read import LogsRead
from diag._state.trackers.roll_call import RollCall

OVERDUE, MENDED = 3, 2  # times its longest pause so far, without and with a sign of its end
LONGEST_QUIET = 3600  # seconds
SETTLED = 60  # seconds after a restart by which a fault that is still there has shown again
ROUGHNESS = 2  # seconds: many logs have no finer stamps, nor has /proc's start time
STEADY_LINES, STEADY_SECONDS = 5, 10  # from which the pace of a complaint is known
_ROTATED = re.compile(r"(\.\d{1,2}|\.old|[.-]?\d{8}[\dT]*)?(\.(gz|xz|bz2|zst))?$")


class Course(IntEnum):
    ONGOING = 0
    FLAPPING = 1  # it seems to have ended, but may only be between two failures
    QUIET = 2  # it would have been logged again by now
    ENDED = 3


class _Match(NamedTuple):
    """Which later messages bear on a fault."""

    kind: Kind
    field: str = ""  # on which the two agree; with none, one daemon logs both
    is_anywhere: bool = False  # a node is the same node in every log


class _Relapse(NamedTuple):
    ending: LogLine  # the latest that did not last
    longest_respite: float


class Recovery(Tracker):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._latest: Bounded[object, LogLine] = Bounded(50_000)  # of each ending, or work
        self._relapses: Bounded[Fact, _Relapse] = Bounded(20_000)
        self._targets: dict[Source, ProcessInfo] = {}  # the latest look at each
        state.on_record(ProcessInfo, self._described)
        every = kinds().values()
        names = ((kind, name) for kind in every for name in (kind.ended_by, *kind.prevents))
        for match in {_match(kind, name) for kind, name in names if name}:
            state[Facts].on([match.kind], partial(self._keep, match))
        state[Facts].on((kind for kind in every if kind.ended_by), self._note_relapse)

    def course_of(self, fact: Fact) -> Course:
        """How a fault stands at the end of the input."""
        ending, work = self._stated_ending(fact), self._work_since(fact)
        if ending and self._has_held(fact, ending):
            return Course.ENDED
        if work and (fact.lines.count == 1 or self._has_stayed_away(fact)):
            return Course.ENDED
        if ending or work:
            return Course.ENDED if self._is_quiet(fact) else Course.FLAPPING
        return Course.QUIET if self._is_quiet(fact) else Course.ONGOING

    def ending_of(self, fact: Fact) -> LogLine | None:
        """The line that shows the fact to be over, if it is."""
        is_over = self.course_of(fact) is Course.ENDED
        return (self._stated_ending(fact) or self._work_since(fact)) if is_over else None

    def ending_for(self, fact: Fact, value: str) -> LogLine | None:
        """The later message that ends the fact for one value of its field, such as one host."""
        return self._later(fact, fact.kind.ended_by, [value])

    def age_of(self, fact: Fact) -> float | None:
        """Seconds from its last line to the end of what is known of the daemon."""
        last = fact.lines.last
        if last.time is None:
            return None
        if self.state.capture and not fact.log.writer:
            live = [trace.last for trace in self.state.traces.values() if trace.source.live]
            latest = (*live, *self._targets.values(), self.state.checkup, fact.log.last)
            ends = [record.time for record in latest if record]
        else:
            ends = [self.state[LogsRead].end_of(fact.log)]
        return max(filter(None, [last.time, *ends]), default=last.time) - last.time

    def _later(self, fact: Fact, kind: str, values: Sequence[str]) -> LogLine | None:
        """A later message of this kind, if there is one for each of the values."""
        match, line = _match(fact.kind, kind), None
        for value in values:
            line = self._latest.get(_key(match, fact, value))
            if not (line and is_later(line, fact.lines.last)):
                return None
        return line

    def _stated_ending(self, fact: Fact) -> LogLine | None:
        return self._later(fact, fact.kind.ended_by, _values(fact)) if fact.kind.ended_by else None

    def _work_since(self, fact: Fact) -> LogLine | None:
        later = (self._later(fact, name, _values(fact)) for name in fact.kind.prevents)
        return next(filter(None, later), None)

    def _has_held(self, fact: Fact, ending: LogLine) -> bool:
        """Whether this ending has clearly outlasted any that the fault came back after."""
        if not (relapse := self._relapses.get(fact)):
            return True
        age, delay = self.age_of(fact), seconds_between(fact.lines.last, ending)
        if age is None or delay is None:
            return False
        return age - delay >= MENDED * relapse.longest_respite

    def _has_stayed_away(self, fact: Fact) -> bool:
        """False while the work may only be what succeeds between failures."""
        return (self.age_of(fact) or 0) > MENDED * fact.longest_silence + ROUGHNESS

    def _is_quiet(self, fact: Fact) -> bool:
        age, capture = self.age_of(fact), self.state.capture
        roll = self.state[RollCall]
        if age is None or roll.came_with_a_fall(fact) or roll.is_of_the_job(fact):
            return False
        overdue = OVERDUE * fact.longest_silence
        least: float = fact.profile.quiet_after or loaded()[GENERIC].quiet_after
        if capture and _is_due_soon(fact):
            least = min(least, capture.seconds + ROUGHNESS + overdue)
        return age > max(least, min(overdue, LONGEST_QUIET)) or self._predates_run(fact, age)

    def _predates_run(self, fact: Fact, age: float) -> bool:
        """Whether the daemon has been restarted since, and has had time to log it again."""
        last, started = fact.lines.last, fact.log.started
        is_live = self.state.capture and not fact.log.writer
        for target in self._targets.values() if is_live else ():
            if target.started and fact.daemon == full_name(target.name):
                return (last.time or 0) < target.started - ROUGHNESS
        if not started or started.time is None or started.line < last.line:
            return False
        return bool(is_live) or (last.time or 0) + age - started.time > SETTLED

    def _keep(self, match: _Match, fact: Fact) -> None:
        profile = profile_named(fact.speaker or fact.log.daemon) if fact.kind is STARTED else None
        if profile and profile.is_per_job:
            return  # the next job's helper says nothing of this one's trouble
        key, line = _key(match, fact, fact.fields.get(match.field, "")), fact.lines.last
        known = self._latest.get(key)
        if not (known and is_later(known, line)):  # files come in any order
            self._latest[key] = line

    def _note_relapse(self, fact: Fact) -> None:
        match = _match(fact.kind, fact.kind.ended_by)
        ending = self._latest.get(_key(match, fact, _values(fact)[0]))
        known, lines = self._relapses.get(fact), fact.lines
        is_new = ending and not (known and known.ending is ending)
        if ending and is_new and is_later(ending, lines.first) and is_later(lines.last, ending):
            respite = seconds_between(ending, lines.last) or 0
            longest = max(respite, known.longest_respite if known else 0)
            self._relapses[fact] = _Relapse(ending, longest)

    def _described(self, info: ProcessInfo) -> None:
        if info.source.live and self._targets.get(info.source, info).pid == info.pid:
            self._targets[info.source] = info


def _match(fault: Kind, sign: str) -> _Match:
    return _Match(kinds()[sign], fault.on, fault.names_nodes and fault.on == "host")


def _values(fact: Fact) -> Sequence[str]:
    """What its endings must name: one value at least, which may be empty."""
    if fact.kind.on == "host":
        return fact.hosts or [fact.fields.get("name", "")]
    return [fact.fields.get(fact.kind.on, "")]


def _key(match: _Match, fact: Fact, value: str) -> object:
    """What a fault and its ending share. A log that was rotated is still one log."""
    value = short_name(value) if match.field == "host" else value
    if match.is_anywhere:
        return match, value
    log = fact.log
    speaker = None if match.field else log.writer or log.first.daemon
    return match, value, _ROTATED.sub("", log.first.source.name, 1), log.host, speaker


def _is_due_soon(fact: Fact) -> bool:
    """Whether even a short silence tells: it is logged at every try, or at a known pace."""
    is_steady = fact.lines.count >= STEADY_LINES and (fact.lines.seconds or 0) >= STEADY_SECONDS
    return fact.kind.repeats is Repeats.ALWAYS or is_steady
