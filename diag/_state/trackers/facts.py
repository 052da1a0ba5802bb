"""Turns log messages, and the reasons of nodes and jobs, into facts."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence

from diag._daemons import (
    GENERIC,
    Kind,
    Statement,
    daemon_of_service,
    fact_kind,
    family_of,
    kinds,
    profile_named,
    recognise,
)
from diag._daemons.profile import HOST_FIELDS
from diag._daemons.recognition import HARMLESS, recognise_reason
from diag._model.events import Exit
from diag._model.logs import JOB_EVENTS, LogLine, Unparsed
from diag._model.node_sets import expand
from diag._model.snapshots import Job, Node
from diag._model.source import Source
from diag._state.fact import Fact
from diag._state.state import State, Tracker
from diag._state.tally import Bounded, Tally
from diag._state.tasks import Process
from diag._state.trackers.logs_read import Log, LogsRead

STARTED, EXITED, FATAL = fact_kind("started"), fact_kind("exited"), fact_kind("fatal")
CHILD_DIED, IDENTIFIED = fact_kind("child-died"), fact_kind("identified")
VERSION_STATED = fact_kind("version-stated")
LAST_WORDS = 6  # lines before a death that can explain it
LAST_SECONDS = 10
MOST_HOSTS = 20_000

LineListener = Callable[[LogLine, Log, Sequence[Statement]], None]
# It is given the line, and the kind's fields in order.
EachListener = Callable[[LogLine | Unparsed, Sequence[str]], None]


class Facts(Tracker):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._kinds, self._logs = kinds(), state[LogsRead]
        self._by_kind = {kind: _table_for(kind) for kind in self._kinds.values()}
        self._listeners: dict[Kind, list[Callable[[Fact], None]]] = defaultdict(list)
        self.each_listeners: dict[Kind, list[EachListener]] = defaultdict(list)
        self._listed: dict[Source, Log] = {}  # a listing is no sign of a daemon's health
        self._line_listeners: list[LineListener] = []
        self._doubtful: deque[tuple[Statement, LogLine, Log, int]] = deque(maxlen=4 * LAST_WORDS)
        state.on_record(LogLine, self.read)
        state.on_record(Node, lambda node: self._read_reason(node, host=node.name))
        state.on_record(Job, lambda job: self._read_reason(job, job=job.id, queue=job.queue))
        state.on_record(Exit, self._exited)

    def ever(self, *kinds: Kind) -> Iterator[Fact]:
        """The facts of these kinds, whether or not they are over."""
        for kind in kinds:
            yield from self._by_kind[kind].values()

    def forgotten(self, kind: Kind) -> int:
        """How many facts of this kind there was no room to keep."""
        return self._by_kind[kind].forgotten

    def on(self, kinds: Iterable[Kind], listener: Callable[[Fact], None]) -> None:
        """Call `listener` at each line of these kinds. That line is then the fact's last.

        In a long log, that is only some lines of the kinds in `skimming.EVERYDAY`.
        """
        for kind in kinds:
            self._listeners[kind].append(listener)

    def on_each(self, kind: Kind, listener: EachListener) -> None:
        """Call `listener` at each line of this kind, also those that are passed over."""
        self.each_listeners[kind].append(listener)

    def passed_over(self, statement: Statement, line: LogLine, log: Log, count: int) -> None:
        """Take one line for `count` of its kind, of which it is the last."""
        self._state(statement, line, log).lines.count += count - 1

    def on_line(self, listener: LineListener) -> None:
        """Call `listener` at each line of a daemon's log, before the listeners of its kinds."""
        self._line_listeners.append(listener)

    def read(self, line: LogLine, writer: Process | None = None) -> None:
        log = self._logs.add(line, writer)
        statements = recognise(line.message, log.family)
        if line.format == JOB_EVENTS:  # users write these, and they tell only of jobs' troubles
            for statement in statements:
                if self._kinds[statement.kind].is_of_jobs:
                    self._state(statement, line, log)
            return
        for listener in self._line_listeners:
            listener(line, log, statements)
        for statement in statements:
            is_generic = statement.profile.name == GENERIC
            if statement.needs_death:
                self._doubtful.append((statement, line, log, log.lines))
            elif writer and is_generic and self._kinds[statement.kind] is not FATAL:
                continue  # the failed call is better evidence, and the text may be another's
            elif statement.kind != HARMLESS:
                fact = self._state(statement, line, log)
                for each in self.each_listeners.get(fact.kind, ()):
                    each(line, [fact[name] for name in fact.kind.fields])
        for statement in statements if self._doubtful else ():
            self._weigh_last_words(statement, line, log)

    def _read_reason(self, row: Node | Job, host: str = "", **known: str | None) -> None:
        family = family_of(row.scheduler)
        if not family or not row.reason:
            return
        line = LogLine(row.source, row.line, row.time, row.text, row.scheduler, row.reason)
        subjects = [{"host": name} for name in expand(host)] or [
            {field: value for field, value in known.items() if value}
        ]
        for statement in recognise_reason(row.reason, family):
            log = self._listed.setdefault(row.source, Log(line, line, None, family, None))
            for subject in subjects:
                self._state(statement._replace(fields={**subject, **statement.fields}), line, log)

    def _state(self, statement: Statement, line: LogLine, log: Log) -> Fact:
        kind, fields = self._kinds[statement.kind], statement.fields
        facts, key = self._by_kind[kind], (log, *fields.items())
        if fact := facts.get(key):
            fact.add(line)
        else:
            fact = Fact(kind, fields, Tally(line, line), log, statement.profile, self.state)
            facts[key], fact.speaker = fact, _speaker(fact)
            log.daemon = log.daemon or (fact.speaker if log.lines else None)
            log.family = log.family or family_of(fact.speaker)
        if kind is STARTED:
            log.started = line
        if kind in (STARTED, IDENTIFIED):
            log.pid = fact.number("pid")
        for listener in self._listeners.get(kind, ()):
            listener(fact)
        return fact

    def _weigh_last_words(self, statement: Statement, line: LogLine, log: Log) -> None:
        kind, fields = self._kinds[statement.kind], statement.fields
        failed = fields.get("status", "0") != "0"
        if kind is FATAL or (kind is EXITED and failed):
            self._died(line.source, line.time, lambda other: other is log)
        elif kind is CHILD_DIED and failed and "name" in fields:
            name = daemon_of_service(fields["name"])
            self._died(line.source, line.time, lambda other: other.daemon == name)

    def _exited(self, record: Exit) -> None:
        if self._doubtful and record.status:
            trace = self.state.trace_of(record.source)
            task = trace.tasks.get(record.tid)
            # A build or a test suite has many children that fail on purpose.
            if task and (task.process is trace.root or profile_named(task.process.name)):
                self._died(record.source, record.time, lambda log: log.writer is task.process)

    def _died(self, source: Source, time: float | None, is_its: Callable[[Log], bool]) -> None:
        for doubt in list(self._doubtful):
            statement, line, log, position = doubt
            if line.source is source and is_its(log):
                self._doubtful.remove(doubt)
                waited = time - line.time if time and line.time else 0
                if log.lines - position <= LAST_WORDS and waited <= LAST_SECONDS:
                    self._state(statement, line, log)


def _table_for(kind: Kind) -> Bounded[object, Fact]:
    """A table with room for every node of a cluster, if the kind can name one."""
    return Bounded(MOST_HOSTS) if HOST_FIELDS.intersection(kind.fields) else Bounded()


def _speaker(fact: Fact) -> str | None:
    named = fact.named_daemon if fact.kind in (STARTED, EXITED) else None
    profile = profile_named(named or fact.profile.name)
    return profile.name if profile else None
