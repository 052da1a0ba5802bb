"""`check` on other nodes, or `attach` there, beside what the controller knows of them."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from diag import _fleet
from diag._check.controllers_side import ControllersSide
from diag._check.inspection import Tracing
from diag._check.joining import joined
from diag._check.this_host import HostCheck
from diag._diagnose import diagnose
from diag._fleet.answers import Answer, Filter, answer_of
from diag._fleet.ssh import Ssh
from diag._live.options import Backend
from diag._model.diagnosis import Diagnosis, NodeState
from diag._model.errors import DiagError
from diag._model.records import Record

Counting = Callable[[int], AbstractContextManager[Callable[[], None]]]


class Visited(NamedTuple):
    diagnosis: Diagnosis
    answers: Sequence[Answer]
    records: list[Record]  # of the controller's side
    settings: Sequence[Record]  # all of this host's, for --redact to learn names from


@dataclass(frozen=True)
class Visit:
    tracing: Tracing
    ssh: Ssh
    remote: _fleet.Remote
    asks: bool = True
    filter: Filter = field(default_factory=Filter)
    counting: Counting = lambda total: nullcontext(lambda: None)

    def nodes(self, nodes: Sequence[str]) -> Visited:
        side = ControllersSide(asks=self.asks, closely=True)
        side.begin(nodes)
        return self._visited(side, self._checks(side, nodes, None), "")

    def job(self, job: str) -> Visited:
        side = ControllersSide(asks=True, closely=True)
        return self._visited(side, self._checks(side, side.nodes_of(job), job), "")

    def daemons(self, targets: Mapping[str, Sequence[str]]) -> Visited:
        """`attach` to each daemon on its nodes. The report is of the first daemon."""
        side, command = ControllersSide(asks=self.asks, closely=False), self._command("attach")
        daemon = next(iter(targets))
        side.begin(targets[daemon])
        return self._visited(side, self._answers(targets, command), daemon)

    def _visited(self, side: ControllersSide, answers: list[Answer], daemon: str) -> Visited:
        records = side.records(answers)
        diagnosis = joined(answers, records, daemon, self.filter)
        return Visited(diagnosis, answers, records, side.roll.host.settings_read)

    def _checks(self, side: ControllersSide, nodes: Sequence[str], job: str | None) -> list[Answer]:
        command = self._command("check", "--no-ask", *([f"--job={job}"] if job else []))
        if len(nodes) == 1 and side.roll.schedulers and side.roll.host.is_called(nodes[0]):
            records = chain.from_iterable(HostCheck(self.tracing, ask=False, job=job).batches())
            own = diagnose(
                records, ignore=self.filter.ignore, min_confidence=self.filter.min_confidence
            )
            return [answer_of(nodes[0], "", own)]
        try:
            return self._answers({"": nodes}, command) if nodes else []
        except DiagError as error:  # the controller's side is still worth having
            if not side.roll.schedulers:
                raise
            return [Answer(node, "", NodeState.UNREACHABLE, error.message) for node in nodes]

    def _command(self, *words: str) -> list[str]:
        tracing = self.tracing
        return [
            *words,
            "--format=json",
            f"--duration={tracing.duration}",
            f"--backend={(tracing.backend or Backend.AUTO).value}",
            f"--follow={tracing.follow.value}",
            *self.filter.options(),
        ]

    def _answers(self, targets: Mapping[str, Sequence[str]], command: list[str]) -> list[Answer]:
        with self.counting(sum(map(len, targets.values()))) as advance:
            return _fleet.ask(targets, command, self.remote, self.ssh, advance)
