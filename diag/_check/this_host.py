"""The records of a check on this host."""

import os
import re
import time
from collections.abc import Iterator, Sequence

from diag._check import asking, network_mounts
from diag._check.asking import Asker
from diag._check.inspection import Inspection, Tracing
from diag._check.kernel_log import kernel_lines, telling
from diag._check.remains import lines_around
from diag._check.roll_call import RollCall, no_scheduler
from diag._check.views import about_this_host, nodes_in
from diag._live.capture import check_duration
from diag._live.proc import procfs
from diag._live.proc.timeouts import Collector
from diag._model.checkup import NOT_ASKED
from diag._model.errors import DiagError
from diag._model.events import Remark
from diag._model.logs import LogLine
from diag._model.node_sets import contains, fold
from diag._model.records import Record

_JOB = re.compile(r"[0-9][\w.+@\[\]-]{0,299}", re.ASCII)
UNFINISHED = Remark("The scheduler's view is missing: diag did not wait for it.", is_doubt=True)
WITHOUT_ROOT = Remark(
    "Without root, diag cannot read other users' descriptors and stacks, or logs that are closed "
    "to this user.",
    is_doubt=True,
)


def check_question(nodes: Sequence[str], job: str | None) -> None:
    """Raises DiagError unless a check can be about this."""
    if job is not None and nodes:
        raise DiagError("A check is of nodes or of a job, not of both.", "A job's nodes are found.")
    if job is not None and not _JOB.fullmatch(job):
        raise DiagError(f"'{job}' is not a job's id.", "Give it as the scheduler prints it.")


def is_of_this_host(nodes: Sequence[str], job: str | None, *, ask: bool) -> bool:
    """Whether a check stays on this host. Only the scheduler can say which nodes a job has."""
    return not nodes and not (job and ask)


class HostCheck:
    """Raises DiagError if there is no scheduler here."""

    def __init__(self, tracing: Tracing, *, ask: bool, job: str | None = None) -> None:
        check_duration(tracing.duration)
        self.roll, self._asks, self._job = RollCall(), ask, job
        if not self.roll.schedulers:
            raise no_scheduler(self.roll.host)
        self.inspection = Inspection(self.roll.daemons, tracing)
        self._own_nodes = [name for each in self.roll.schedulers for name in each.own_nodes()]

    def batches(self, *, at_once: bool = False) -> Iterator[list[Record]]:
        """The scheduler and the mounts are asked while the daemons are traced."""
        roll, give_up = self.roll, time.monotonic() + asking.LONGEST
        asked = roll.schedulers if self._asks else []
        answers = [Collector(about_this_host(each, Asker(each))) for each in asked]
        mounts = Collector(network_mounts.network_mounts(roll.source))
        batches = self.inspection.batches(at_once=at_once)
        first = next(batches)  # attach before the causes are imported: the fault may be brief
        yield [*roll.opening(fold(self._own_nodes), self._job, is_of_others=False), *first]
        yield from batches
        living = [row for row in roll.daemons if row.pid]
        kernel, on_kernel = self._kernel()
        yield self.inspection.remains(kernel)
        yield [*telling(kernel, living), *on_kernel]
        for answer in answers:
            records = answer.result(self._patience(give_up), if_late=[UNFINISHED])
            yield [*records, *self._earlier_runs(records)]
        yield mounts.result(self._patience(give_up))
        yield [Remark(NOT_ASKED)] if not self._asks else []
        yield [WITHOUT_ROOT] if os.geteuid() and living else []

    def _patience(self, give_up: float) -> float:
        return 0 if self.inspection.is_stopping else give_up - time.monotonic()

    def _kernel(self) -> tuple[list[LogLine], list[Remark]]:
        try:
            return kernel_lines(self.roll.host.name), []
        except OSError as error:
            return [], [Remark(f"The kernel's messages were not read: {error.strerror}.")]

    def _earlier_runs(self, answers: list[Record]) -> Iterator[Record]:
        """The log from when this node was taken out, if its daemon has been restarted since."""
        own = (r for r in nodes_in(answers) if any(contains(r.name, n) for n in self._own_nodes))
        since = next((row.since for row in own if row.reason), None)
        if not since:
            return
        for scheduler in self.roll.schedulers:
            for pid in scheduler.host.pids(scheduler.NODE_DAEMON)[:1]:
                if (stat := procfs.stat(pid)) and stat.start_time > since:
                    yield from lines_around(since, scheduler.NODE_DAEMON, stat.start_time)
