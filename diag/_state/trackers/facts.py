"""Log messages, turned into typed facts by the daemon profiles."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from diag._daemons import recognise
from diag._model.logs import LogLine
from diag._state.state import State, Tracker
from diag._state.tally import Bounded, Tally


@dataclass(slots=True, eq=False)
class Fact:
    """Every line of one log that says the same thing about the same objects."""

    kind: str
    fields: Mapping[str, str]
    daemon: str | None
    lines: Tally[LogLine]


class Facts(Tracker):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._by_kind: dict[str, Bounded[object, Fact]] = {}
        state.on_record(LogLine, self._logged)

    def of(self, *kinds: str) -> Iterator[Fact]:
        for kind in kinds:
            yield from self._by_kind.get(kind, {}).values()

    def _logged(self, line: LogLine) -> None:
        for kind, fields in recognise(line):
            facts = self._by_kind.setdefault(kind, Bounded())
            key = (line.source, line.daemon, *fields.items())
            if fact := facts.get(key):
                fact.lines.add(line)
            else:
                facts[key] = Fact(kind, fields, line.daemon, Tally(line, line))
