"""Finds the schedulers on this host, and which of their daemons run or should."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from diag._check.host import Host
from diag._check.knocking import knock
from diag._check.scheduler import Door, Expectation, Scheduler
from diag._daemons import profile_named
from diag._live.proc import procfs
from diag._model.checkup import MUNGED, Checkup, DaemonRow
from diag._model.discovery import from_schedulers
from diag._model.errors import DiagError
from diag._model.events import UNTRACED, CaptureInfo, Remark
from diag._model.records import Record
from diag._model.source import Clock, Source
from diag._readers.listings.context import Place

MOST_DAEMONS = 16


def no_scheduler(host: Host) -> DiagError:
    return DiagError(
        f"There is no scheduler on {host.name}: none of its daemons runs here, and no "
        "configuration or unit expects one.",
        "For any other process, use `diag attach`. For other hosts, use `diag fleet`.",
    )


@dataclass
class RollCall:
    host: Host = field(default_factory=Host)
    schedulers: list[Scheduler] = field(default_factory=list)
    daemons: list[DaemonRow] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.source = Source("check", clock=Clock.EPOCH, host=self.host.name, live=True)
        for kind in from_schedulers("check", "SCHEDULER"):
            scheduler = kind(self.host)
            expected = {each.name: each for each in scheduler.expectations()}
            others = (name for name in scheduler.DAEMONS if name not in expected)
            rows = [row for name in others for row in self._living(name, self.host.pids(name))]
            rows += (row for each in expected.values() for row in self._expected(each))
            if rows or scheduler.controllers() or (expected and self.remarks):
                self.schedulers.append(scheduler)
                order = {name: place for place, name in enumerate(scheduler.DAEMONS)}
                self.daemons += sorted(rows, key=lambda row: order.get(row.name, len(order)))
        if self.schedulers:
            self.daemons += self._living(MUNGED, self.host.pids(MUNGED))
        self.daemons = list({(row.name, row.pid): row for row in self.daemons}.values())
        for place, row in enumerate(self.daemons):
            row.line, row.time = place, time.time()
        if more := len(self.daemons[MOST_DAEMONS:]):
            text = f"{more:,} more daemons were left out; give each to `diag attach`."
            self.remarks.append(Remark(text, is_doubt=True))
            del self.daemons[MOST_DAEMONS:]

    def opening(self, nodes: str, job: str | None = None, *, is_of_others: bool) -> list[Record]:
        """The first records of a check. They make it live, even if nothing is traced."""
        checkup = Checkup(
            source=self.source,
            line=0,
            time=time.time(),
            text=f"diag check on {self.host.name}",
            host=self.host.name,
            nodes=nodes,
            job=job,
            is_of_others=is_of_others,
            addresses=self.host.addresses,
        )
        nothing = CaptureInfo(backend=UNTRACED, pid=0, process="", host=self.host.name)
        return [self.source, checkup, nothing, *self.remarks]

    def _living(self, name: str, pids: list[int], *, is_database: bool = False) -> list[DaemonRow]:
        return [
            DaemonRow(
                **self._place(f"{name} runs as pid {pid}"),
                name=name,
                pid=pid,
                is_database=is_database,
            )
            for pid in pids
        ]

    def _place(self, text: str) -> Place:
        return Place(source=self.source, line=0, text=text)

    def _expected(self, wanted: Expectation) -> Iterator[DaemonRow]:
        port, profile = wanted.database_port, profile_named(wanted.name)
        for name in (wanted.name, *wanted.other_names):
            running = self.host.running(name)
            if pids := [each.pid for each in running if not each.is_contained]:
                yield from self._living(name, pids, is_database=bool(port))
                return
            if running:
                text = f"{name} runs in a container, as pid {running[0].pid}, and was not checked."
                self.remarks.append(Remark(text, is_doubt=not port))
                return
        if port and knock([Door(wanted.name, "localhost", "127.0.0.1", port)])[0].state == "open":
            return
        if procfs.stat(1) is None:  # /proc is mounted with hidepid
            text = f"Only root can see whether {wanted.name} runs."
            self.remarks.append(Remark(text, is_doubt=True))
        elif not (profile and profile.unit and self.host.is_masked(profile.unit)):
            text = f"no process is called {' or '.join((wanted.name, *wanted.other_names))}"
            yield DaemonRow(
                **self._place(text),
                name=wanted.name,
                expected_by=wanted.why,
                leads_to=wanted.leads_to,
            )
