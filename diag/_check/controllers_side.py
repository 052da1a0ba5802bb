"""What the head node knows of other nodes or of a job: the scheduler's view, and its log."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from diag._check import asking, views
from diag._check.asking import Asker
from diag._check.inspection import GLANCE, Inspection, Tracing
from diag._check.roll_call import RollCall, no_scheduler
from diag._check.scheduler import Scheduler
from diag._check.this_host import UNFINISHED, WITHOUT_ROOT
from diag._daemons import family_of, recognise
from diag._fleet.answers import Answer
from diag._live.proc.files import lines_with
from diag._live.proc.timeouts import ChildReader, Collector
from diag._model.checkup import MUNGED, NOT_ASKED, Contact, mention_of
from diag._model.diagnosis import DaemonState, NodeState
from diag._model.errors import DiagError
from diag._model.events import Remark
from diag._model.node_sets import expand, fold, short_name
from diag._model.records import Record
from diag._model.snapshots import Job, Node
from diag._rules.nodes import is_out, is_unheard

MOST_OF_A_JOB = 64  # nodes
MOST_QUOTED_NODES, LINES_OF_A_NODE, LINES_OF_A_JOB, LINES_SEARCHED = 4, 3, 5, 50
NO_SCHEDULER = "There is no scheduler on this host to ask, so its view of the nodes is missing."


class ControllersSide:
    """With `closely` it also reads the controller's log, and tries the nodes' ports."""

    def __init__(self, *, asks: bool, closely: bool) -> None:
        self.roll, self._asks, self._closely = RollCall(), asks, closely
        self._askers = {each: Asker(each) for each in self.roll.schedulers if asks}
        self._nodes: Sequence[str] = ()
        self._job: str | None = None
        self._known: list[Record] = []
        self._views: list[Collector[Record]] = []
        self._give_up = time.monotonic() + asking.LONGEST

    def nodes_of(self, job: str) -> list[str]:
        """Ask about the job, and begin on the nodes that it has, wants or had."""
        if not self.roll.schedulers:
            raise no_scheduler(self.roll.host)
        self._job = job
        for scheduler, ask in self._askers.items():
            answer = list(scheduler.about_job(ask, job))
            rows = [row for row in answer if isinstance(row, Job)]
            lines = self._logged(scheduler.JOB_DAEMON, mention_of(job), LINES_SEARCHED)
            if rows or lines or ask.has_failed:
                self._askers, quotes = {scheduler: ask}, _quotes(lines[-LINES_OF_A_JOB:])
                self._known += [*answer, *quotes]
                sets = list(filter(None, (row.nodes or row.other_nodes for row in rows)))
                nodes = self._listed(sets or _hosts_in(lines, scheduler)[-1:])
                self._known += () if ask.has_failed else _on_job(job, rows, nodes)
                return nodes
        raise DiagError(
            f"The scheduler does not know job {job}, nor does the end of its log here.",
            "If you know where it ran, give that to `diag check --node`.",
        )

    def _listed(self, node_sets: Sequence[str]) -> list[str]:
        """Of these nodes, those that the scheduler lists: a job's record holds its owner's text."""
        named = sorted({name for each in node_sets for name in expand(each)})
        named = [name for name in named if re.fullmatch(r"\w[\w.-]*", name, re.ASCII)]
        if not named:
            return []
        ((scheduler, ask),) = self._askers.items()
        self._known += views.about_nodes(scheduler, ask, named)
        rows = sorted(views.nodes_in(self._known), key=lambda row: not is_out(row))
        nodes = [name for row in rows if row.state != views.UNLISTED for name in expand(row.name)]
        self._nodes = nodes = list(dict.fromkeys(nodes))
        self._views = [Collector(self._contacts(scheduler, ask, rows))]
        if nodes[MOST_OF_A_JOB:]:
            text = f"Only {MOST_OF_A_JOB} of its nodes were checked; `diag fleet` takes them all."
            self._known.append(Remark(text, is_doubt=True))
        return nodes[:MOST_OF_A_JOB]

    def begin(self, nodes: Sequence[str]) -> None:
        """Ask about the nodes, while they check themselves."""
        self._nodes = nodes
        self._views = [Collector(self._view(each, ask)) for each, ask in self._askers.items()]

    def _view(self, scheduler: Scheduler, ask: Asker) -> Iterator[Record]:
        records = list(views.about_nodes(scheduler, ask, self._nodes))
        yield from records
        yield from self._contacts(scheduler, ask, views.nodes_in(records))

    def _contacts(self, scheduler: Scheduler, ask: Asker, rows: list[Node]) -> Iterator[Record]:
        if not self.roll.host.pids(scheduler.CONTROLLER):  # other hosts may be kept out by design
            rows = list(filter(is_unheard, rows))
        yield from views.contacts(scheduler, ask, rows) if self._closely else ()

    def records(self, answers: Sequence[Answer]) -> list[Record]:
        """All of it, with what the nodes have said of their addresses and daemons."""
        records = [
            *self.roll.opening(fold(self._nodes), self._job, is_of_others=True),
            *self._known,
        ]
        for view in self._views:
            records += view.result(self._give_up - time.monotonic(), if_late=[UNFINISHED])
        by_name = {short_name(answer.node): answer for answer in answers}
        records = [
            _informed(each, by_name.get(short_name(each.host)))
            if isinstance(each, Contact)
            else each
            for each in records
        ]
        if self._closely:
            records += [*self._daemons(), *self._on_troubled_nodes(records, answers)]
            records += [] if self.roll.schedulers else [Remark(NO_SCHEDULER)]
            records += [] if self._asks else [Remark(NOT_ASKED)]
        return records

    def _daemons(self) -> Iterator[Record]:
        names = {MUNGED, *(each.CONTROLLER for each in self.roll.schedulers)}
        names |= {each.JOB_DAEMON for each in self._askers if self._job}
        rows = [row for row in self.roll.daemons if row.name in names]
        inspection = Inspection(rows, Tracing(GLANCE, backend=None))
        for batch in inspection.batches():
            yield from batch
        yield from inspection.remains()
        if os.geteuid() and any(row.name != MUNGED for row in rows):
            yield WITHOUT_ROOT

    def _on_troubled_nodes(self, records: list[Record], answers: Sequence[Answer]) -> list[Record]:
        """The last lines of the controller's log that name them, if they are few."""
        out = {name for row in views.nodes_in(records) if is_out(row) for name in expand(row.name)}
        nodes = [a.node for a in answers if a.node in out or a.state is not NodeState.CLEAR]
        quotes: list[Record] = []
        for node in sorted(nodes) if len(nodes) <= MOST_QUOTED_NODES and not self._job else ():
            name = rf"(?<![\w.-]){re.escape(short_name(node))}(?![\w-])"
            for scheduler in self.roll.schedulers:
                quotes += _quotes(self._logged(scheduler.CONTROLLER, name, LINES_OF_A_NODE))
        return quotes

    def _logged(self, daemon: str, pattern: str, most: int) -> list[tuple[str, str]]:
        """The last lines that match in the daemon's log, each after the name of its file."""
        search = partial(lines_with, os.getpid(), wanted=re.compile(pattern.encode()), most=most)
        found = ChildReader().run(search, self.roll.host.logs(daemon))
        return [(os.path.basename(path), line) for path, lines in found for line in lines]


def _on_job(job: str, rows: list[Job], nodes: list[str]) -> Iterator[Remark]:
    if not rows:
        yield Remark(f"The scheduler no longer lists job {job}.")
    if not nodes and not any(row.state in ("waiting", "held") for row in rows):
        text = "No node of it was found. If you know one, give it to `diag check --node`."
        yield Remark(text, is_doubt=True)


def _quotes(lines: list[tuple[str, str]]) -> list[Record]:
    return [Remark(f"{file}: {line}") for file, line in lines]


def _hosts_in(lines: list[tuple[str, str]], scheduler: Scheduler) -> list[str]:
    """The node sets on which the lines say that a job was placed."""
    said = (each for _, line in lines for each in recognise(line, family_of(scheduler.NAME)))
    return [
        each.fields["hosts"]
        for each in said
        if each.kind == "job-placed" and "hosts" in each.fields
    ]


def _informed(contact: Contact, answer: Answer | None) -> Contact:
    if not (contact.is_node and answer and answer.diagnosis):
        return contact
    daemons = (each for each in answer.diagnosis.daemons if each.state is not DaemonState.DEAD)
    return replace(
        contact,
        addresses=answer.diagnosis.addresses or (contact.address or "",),
        runs=any(each.name == contact.daemon for each in daemons),
    )
