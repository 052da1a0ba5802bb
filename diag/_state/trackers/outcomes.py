"""How the jobs on each node have ended."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from diag._daemons import fact_kind
from diag._model.logs import LogLine, Unparsed, parsed
from diag._model.node_sets import expand, short_name
from diag._model.snapshots import Job
from diag._model.source import Quotable, seconds_between
from diag._state.state import State, Tracker
from diag._state.tally import Bounded, Tally, counted
from diag._state.trackers.facts import Facts

PLACED, SUCCEEDED = fact_kind("job-placed"), fact_kind("job-succeeded")
FAILED = fact_kind("job-failed")
AT_ONCE = 60  # seconds; a job that ran longer got going

Line = LogLine | Unparsed


@dataclass(slots=True, eq=False)
class Streak:
    """A node's failures since a job last ran well on it."""

    failures: Tally[Quotable] | None = None
    users: set[str] = field(default_factory=set)
    successes_before: int = 0  # in the whole cluster, when it began
    failures_before: int = 0


class Outcomes(Tracker):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.streaks: Bounded[str, Streak] = Bounded(20_000)
        self.successes = self.failures = 0
        self._running: Bounded[str, tuple[Line, str, str]] = Bounded(20_000)
        state[Facts].on_each(PLACED, self._placed)
        state[Facts].on_each(SUCCEEDED, self._succeeded)
        state[Facts].on_each(FAILED, self._failed)
        state.on_record(Job, self._listed)

    def _placed(self, line: Line, fields: Sequence[str]) -> None:
        hosts, job, user = fields
        self._running[job] = line, hosts, user

    def _succeeded(self, _: Line, fields: Sequence[str]) -> None:
        (job,) = fields
        if start := self._running.pop(job, None):
            self._ran_well(start[1])

    def _failed(self, line: Line, fields: Sequence[str]) -> None:
        job, _status = fields
        # A success also fits the wording of a failure, but has taken the job by then.
        if start := self._running.pop(job, None):
            (placed, hosts, user), end = start, parsed(line)
            if (seconds_between(parsed(placed), end) or 0) <= AT_ONCE:
                self._ran_badly(hosts, user, end)
            else:
                self._ran_well(hosts)

    def _listed(self, job: Job) -> None:
        if job.state == "ended" and job.nodes and job.has_failed:
            self._ran_badly(job.nodes, job.user, job)
        elif job.state == "ended" and job.nodes and not job.reason:
            self._ran_well(job.nodes)

    def _ran_well(self, hosts: str) -> None:
        self.successes += 1
        for name in expand(hosts) if self.streaks else ():
            self.streaks.pop(short_name(name), None)

    def _ran_badly(self, hosts: str, user: str | None, record: Quotable) -> None:
        if len(names := expand(hosts)) == 1:  # with more, it cannot be told which one failed it
            new = Streak(successes_before=self.successes, failures_before=self.failures)
            streak = self.streaks.setdefault(short_name(names[0]), new)
            streak.failures = counted(streak.failures, record)
            streak.users.update([user] if user and len(streak.users) < 2 else [])
        self.failures += 1
