"""Which threads and processes a trace holds, and which of them share descriptors."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from diag._model.calls import OPENS, Call
from diag._model.events import CallTotal, Exit, Signal
from diag._model.source import Source
from diag._state.table import Table
from diag._state.tally import Bounded, Tally

LONGEST_TURN = 80  # calls that one attempt, or one turn of a loop, may take
TRAIL = 40  # calls that a trail takes
FEWEST_OPENS = 3  # with no close, to show a filter
MOST_TASKS = 20_000  # a trace made with -qq never says that a task has gone


@dataclass(slots=True, eq=False)
class Process:
    trace: "Trace"
    pid: int | None  # None if the trace does not say
    table: Table = field(default_factory=Table)
    parent: "Process | None" = None
    name: str | None = None
    born: Call | None = None  # the fork; None if it was there before the trace
    executed: Call | None = None  # its latest exec
    tasks: dict[int, "Task"] = field(default_factory=dict)  # the living ones
    youngest: "Process | None" = None  # its latest child
    leads_session: bool = False  # it called setsid
    told_to_stop: Signal | None = None  # the first such signal
    exit: Exit | None = None

    @property
    def end(self) -> Exit | Call | None:
        """Its exit, or where the tracer does not show exits, the call that ended it."""
        for tid, task in self.tasks.items() if not self.exit else ():
            call = task.last
            if call and call.name == "exit_group" and (tid == self.pid or call is self.trace.last):
                return call
        return self.exit

    @property
    def status(self) -> int | None:
        """None unless it has exited."""
        end = self.end
        return end.number(0) if isinstance(end, Call) else end.status if end else None

    @property
    def is_forked_copy(self) -> bool:
        """Whether it is a child that has not executed a program of its own."""
        return self.born is not None and self.executed is None


@dataclass(slots=True, eq=False)
class Task:
    tid: int
    process: Process
    assumed: bool = False  # no clone says that it belongs to its process
    last: Call | None = None
    trails: dict[Hashable, list[Call]] = field(default_factory=dict)

    def follow(self, purpose: Hashable) -> list[Call]:
        """A list that will take this task's next calls. It ends an earlier one of `purpose`."""
        trail = self.trails[purpose] = []
        return trail

    def extend_trails(self, call: Call) -> None:
        for purpose, trail in list(self.trails.items()):
            trail.append(call)
            if len(trail) >= TRAIL:
                del self.trails[purpose]


@dataclass(slots=True)
class Count:
    calls: int = 0
    errors: int = 0
    seconds: float = 0.0


class Trace:
    """One recording. Two recordings of one process share nothing: time passed between them."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.root = Process(self, None)
        self.tasks: Bounded[int, Task] = Bounded(MOST_TASKS)
        self.forking: dict[int, Call] = {}  # unfinished forks with no child yet, by caller
        self.counts: dict[str, Count] = {}
        self.totals: dict[tuple[bool, str], CallTotal] = {}
        self.set_aside: dict[str, int] = {}  # the kernel's counts when the summaries began
        self.calls = 0
        self.gaps = 0
        self.first: Call | None = None
        self.last: Call | None = None

    @property
    def seconds(self) -> float | None:
        if not self.first or not self.last or self.first.time is None or self.last.time is None:
            return None
        return max(0.0, self.last.time + (self.last.duration or 0) - self.first.time)

    @property
    def is_filtered(self) -> bool:
        """Whether it seems to hold only some kinds of call: files are opened and none is closed."""
        opens = (self.counts[name] for name in OPENS & self.counts.keys())
        opened = sum(count.calls - count.errors for count in opens)
        return not self.source.live and opened >= FEWEST_OPENS and "close" not in self.counts

    def is_filled_by(self, turns: int, calls_each: int = LONGEST_TURN) -> bool:
        """Whether so many turns of something could be all that a recorded trace shows.

        Then a few of them count, because the trace has no room to show more.
        """
        return not self.source.live and self.calls <= turns * calls_each

    @property
    def processes(self) -> list[Process]:
        """The root and every other process that is still alive."""
        return list(dict.fromkeys([self.root, *(task.process for task in self.tasks.values())]))

    def rate_of(self, calls: Tally[Call]) -> float | None:
        """Their rate a second, with those that sampling left out."""
        name, rate = calls.last.name, calls.rate
        total, seen = self.totals.get((False, name)), self.counts.get(name)
        if rate and total and total.exact and seen and seen.calls:
            return rate * max(1, (total.calls - self.set_aside.get(name, 0)) / seen.calls)
        return rate

    def reset_summaries(self) -> None:
        self.first, self.calls = None, 0
        self.set_aside = {name: total.calls for (_, name), total in self.totals.items()}
        self.counts.clear()

    def task(self, tid: int) -> Task:
        """The task with this id. A stranger is the child of a fork under way, or a thread."""
        if task := self.tasks.get(tid):
            return task
        if self.forking:
            parent = next(iter(self.forking))
            fork = self.forking.pop(parent)
            return self.spawn(self.task(parent), fork, tid)
        if tid and (self.root.pid is None or (tid < self.root.pid and not self.source.live)):
            self.root.pid = tid
        return self.add(Task(tid, self.root, assumed=not self.source.live))

    def process_of(self, tid: int) -> Process:
        """The process of a task; the root if that task has gone."""
        task = self.tasks.get(tid)
        return task.process if task else self.root

    def add(self, task: Task) -> Task:
        self.tasks[task.tid] = task.process.tasks[task.tid] = task
        return task

    def remove(self, tid: int) -> None:
        if task := self.tasks.pop(tid, None):
            task.process.tasks.pop(tid, None)

    def spawn(self, parent: Task, fork: Call, tid: int) -> Task:
        self.remove(tid)
        origin = parent.process
        if _makes_thread(fork):
            return self.add(Task(tid, origin))
        table = origin.table if "CLONE_FILES" in fork.args else origin.table.inherited()
        origin.youngest = Process(self, tid, table, origin, origin.name, fork)
        return self.add(Task(tid, origin.youngest))

    def forked(self, parent: Task, fork: Call, tid: int) -> None:
        """A fork returned `tid`. Its child may have been met, and even have gone, already."""
        unclaimed = self.forking.pop(parent.tid, None) is not None
        child = self.tasks.get(tid)
        if child is None:
            if unclaimed or not fork.resumed:
                self.spawn(parent, fork, tid)
            return
        home = child.process if _makes_thread(fork) else child.process.parent
        if child.assumed or home is not parent.process:
            self.spawn(parent, fork, tid)

    def separate(self, task: Task) -> None:
        """An assumed thread has turned out to be a process of its own."""
        self.remove(task.tid)
        task.process, task.assumed = Process(self, task.tid), False
        self.add(task)


def _makes_thread(fork: Call) -> bool:
    return "CLONE_THREAD" in fork.args
