"""Passes over the routine lines of a long log, with the result that reading each would give.

A line is read in full. If it is routine, later ones that differ only in digits are just counted.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from diag._daemons import Kind, Statement, fact_kind, kinds, recognise
from diag._daemons.digits import deciding_digits, places_of_fields
from diag._model.logs import LogLine, LogRun, parts_at
from diag._model.source import Source
from diag._state.state import State, Tracker
from diag._state.tally import Bounded
from diag._state.trackers.facts import EachListener, Facts
from diag._state.trackers.log_errors import grade_in
from diag._state.trackers.logs_read import Log, LogsRead

# Of these, the causes need only the number of lines and the last, or else use `Facts.on_each`.
EVERYDAY = tuple(
    fact_kind(f"job-{event}") for event in ("accepted", "launched", "placed", "succeeded", "failed")
)
MOST_SHAPES, MOST_VARIANTS, LONGEST_SHAPE = 20_000, 300, 500
_NOWHERE = slice(0, 0)


@dataclass(slots=True, eq=False)
class _Routine:
    """Lines that all say the same, about other jobs and nodes."""

    log: Log
    kinds: list[str]
    listeners: list[tuple[EachListener, Callable[[str], tuple[str, ...]]]]  # with their fields
    count: int = 0  # in this run
    last: int = 0  # its place there


@dataclass(slots=True, eq=False)
class _Shape:
    deciding: slice = field(default_factory=lambda: _NOWHERE)  # known once it has a variant
    variants: dict[str, _Routine] = field(default_factory=dict)  # by the deciding digits


class Skimming(Tracker):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._facts, self._logs = state[Facts], state[LogsRead]
        self._speaker: tuple[Source, str | None] | None = None
        self._shapes: Bounded[bytes, _Shape] = Bounded(MOST_SHAPES)
        self._variants = 0
        self._everyday = set(EVERYDAY) - _needed_singly()
        state.on_record(LogRun, self._skim)

    def _skim(self, run: LogRun) -> None:
        """This loop runs for every line: keep it flat."""
        if self._speaker != (run.source, run.host) or self._variants > MOST_SHAPES:
            self._speaker, self._variants = (run.source, run.host), 0
            self._shapes.clear()
        parse, numbers, passed = partial(run.parse, run.source, run.host), run.numbers, []
        shapes = map(self._shapes.get, run.shapes)
        for index, (shape, text) in enumerate(zip(shapes, run.texts, strict=True)):
            routine = shape and shape.variants and shape.variants.get(text[shape.deciding])
            if not routine:
                self._read(run.line(index), run.shapes[index])
                continue
            if not routine.count:
                passed.append(routine)
            routine.count += 1
            routine.last = index
            routine.log.lines += 1
            for listener, fields in routine.listeners:
                listener((parse, numbers[index], text), fields(text))
        self._sum_up(run, passed)

    def _sum_up(self, run: LogRun, passed: list[_Routine]) -> None:
        counts: Counter[tuple[Log, str | None]] = Counter()
        lasts = {}
        for routine in sorted(passed, key=lambda each: each.last):
            for kind in (None, *routine.kinds):
                counts[routine.log, kind] += routine.count
                lasts[routine.log, kind] = routine.last
            routine.count = 0
        for (log, kind), index in lasts.items():
            line = run.line(index)
            self._logs.reached(log, line)
            for said in recognise(line.message, log.family) if kind else ():
                if said.kind == kind:
                    self._facts.passed_over(said, line, log, counts[log, kind])

    def _read(self, line: LogLine, key: bytes) -> None:
        self.state.take(line)
        if (shape := self._shapes.get(key)) is None:
            if len(key) <= LONGEST_SHAPE:
                self._shapes[key] = _Shape()
            return
        log = self._logs.log_of(line)
        statements = recognise(line.message, log.family)
        if len(shape.variants) < MOST_VARIANTS and self._is_routine(line, log, statements):
            shape.deciding = _in_text(deciding_digits(line.message, log.family), line)
            listeners = [each for said in statements for each in self._listeners(said, line, log)]
            routine = _Routine(log, [said.kind for said in statements], listeners)
            shape.variants[line.text[shape.deciding]] = routine
            self._variants += 1

    def _is_routine(self, line: LogLine, log: Log, statements: tuple[Statement, ...]) -> bool:
        if any(said.needs_death or kinds()[said.kind] not in self._everyday for said in statements):
            return False
        # "0 errors" is no complaint, but the next line may have some.
        return not grade_in(replace(line, message=line.message.replace("0", "1")), log)

    def _listeners(
        self, said: Statement, line: LogLine, log: Log
    ) -> list[tuple[EachListener, Callable[[str], tuple[str, ...]]]]:
        kind, places = kinds()[said.kind], places_of_fields(line.message, log.family, said)
        fields = parts_at([_in_text(places.get(name, _NOWHERE), line) for name in kind.fields])
        return [(listener, fields) for listener in self._facts.each_listeners.get(kind, ())]


def _in_text(place: slice, line: LogLine) -> slice:
    """A place in the message as one in the whole line."""
    frame = len(line.text) - len(line.message)
    return slice(place.start + frame, place.stop + frame)


def _needed_singly() -> set[Kind]:
    """The kinds of which, by a site's profile, any one line may end a fault."""
    names = (name for k in kinds().values() for name in (k.ended_by, *(k.prevents if k.on else ())))
    return {kinds()[name] for name in names if name}
