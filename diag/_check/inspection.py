"""Traces this host's living daemons together, or only looks at them, and reads the dead ones."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace

from diag._check.host import Host
from diag._check.remains import remains, restarts
from diag._live.capture import Capture, in_turns
from diag._live.last_logs import last_logs
from diag._live.options import Backend, Follow
from diag._live.party import Party
from diag._live.proc import procfs
from diag._live.proc.processes import process_info
from diag._live.target import Target, find_target
from diag._model.checkup import DaemonRow
from diag._model.errors import DiagError, NoSuchProcess
from diag._model.events import Remark
from diag._model.logs import LogLine
from diag._model.phrases import series
from diag._model.records import Record
from diag._model.source import Source

GLANCE = 0.1  # seconds, where nothing is traced


@dataclass(frozen=True)
class Tracing:
    duration: float
    backend: Backend | None = Backend.AUTO  # with none, /proc and the logs are only read
    follow: Follow = Follow.DAEMON
    warn: Callable[[str], None] = lambda _: None


class Inspection:
    def __init__(self, daemons: Sequence[DaemonRow], tracing: Tracing) -> None:
        self.captures: list[Capture] = []
        self.is_stopping = False
        self._daemons, self._tracing = daemons, tracing
        self._living: list[DaemonRow] = []
        self._warned: set[str] = set()
        self._untraced: dict[str, list[str]] = {}  # names, by the reason
        self._files: dict[str, Source] = {}

    def stop(self) -> None:
        """End after the present batch. It may be called from a signal handler."""
        self.is_stopping = True
        for capture in self.captures:
            capture.stop()

    def batches(self, *, at_once: bool = False) -> Iterator[list[Record]]:
        """The records of the living. All are attached before the first batch."""
        targets = dict(self._targets())
        with Party(list(targets.values()), self._tracing.follow) as party, ExitStack() as attached:
            self._living = [
                row for row, target in targets.items() if self._attach(row, target, party, attached)
            ]
            yield [*self._living, *self._on_untraced()]
            for batch in in_turns(self.captures, at_once=at_once):
                if any(capture.side_effect for capture in self.captures):
                    self.stop()
                yield self._once(batch)
        for row in self._living:
            yield self._once(_further_logs(row))

    def remains(self, kernel: Sequence[LogLine] = ()) -> list[Record]:
        """The records of the daemons that were not found alive. Call it after `batches`."""
        records: list[Record] = []
        for row in (row for row in self._daemons if row not in self._living):
            if pids := Host().pids(row.name):  # it was being restarted
                text = f"{row.name} started during the check, and was not examined."
                records += [replace(row, pid=pids[0], text=text), Remark(text, is_doubt=True)]
            else:
                why = row.expected_by or "it ran a moment ago"
                records += remains(replace(row, pid=None, expected_by=why), kernel)
        return self._once(records)

    def _targets(self) -> Iterator[tuple[DaemonRow, Target]]:
        pids = frozenset(row.pid for row in self._daemons if row.pid)
        for row in self._daemons:
            with suppress(NoSuchProcess):
                if row.pid:
                    yield row, replace(find_target(row.pid), apart=pids)

    def _attach(self, row: DaemonRow, target: Target, party: Party, attached: ExitStack) -> bool:
        """False if it has gone."""
        tracing, backend = self._tracing, self._tracing.backend
        if row.is_database and backend:  # others use it too, so it is spared strace
            backend = None if backend is Backend.STRACE else Backend.EBPF
        capture = Capture(
            target,
            backend=backend or Backend.AUTO,
            follow=tracing.follow,
            duration=tracing.duration,
            warn=self._warn,
            party=party,
        )
        self.captures.append(capture)
        if self.is_stopping:
            capture.stop()
        try:
            if not (backend and self._traces(row, capture, attached)):
                capture.only_look()
        except NoSuchProcess:
            self.captures.remove(capture)
            return False
        return True

    def _traces(self, row: DaemonRow, capture: Capture, attached: ExitStack) -> bool:
        """False if no back end can, which is noted."""
        try:
            attached.enter_context(capture)
        except DiagError as error:
            if capture.target.is_running() and not row.is_database:
                whom = f" {capture.target.name} (pid {capture.target.pid})"
                why = f"{error.message} {error.remedy}".replace(whom, " it").strip()
                self._untraced.setdefault(why, []).append(row.name)
            return False
        return True

    def _warn(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self._tracing.warn(text)

    def _on_untraced(self) -> Iterator[Remark]:
        for why, names in self._untraced.items():
            yield Remark(f"{series(names, 8)} could not be traced. {why}", is_doubt=True)

    def _once(self, records: Iterable[Record]) -> list[Record]:
        """The records, without those of a file that was read for another daemon already."""
        kept = []
        for record in records:
            source = record if type(record) is Source else getattr(record, "source", None)
            is_file = source is not None and source.name.startswith("/")
            if not (source and is_file) or self._files.setdefault(source.name, source) is source:
                kept.append(record)
        return kept


def _further_logs(row: DaemonRow) -> Iterator[Record]:
    """What systemd says of it, and its log if its own view of the files is closed to diag."""
    if info := process_info(Source(row.name), row.pid or 0):
        yield from restarts(info)
        if os.geteuid() and not procfs.link(f"{info.pid}/root"):
            yield from last_logs(row.name, since=info.started)
