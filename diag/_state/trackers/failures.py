"""Tallies failed calls, and what each caller did next."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from diag._model.calls import FORKS, Call
from diag._state.errors import ERRNO_NAMES
from diag._state.state import State, Tracker
from diag._state.table import Descriptor
from diag._state.tally import Bounded, Tally
from diag._state.tasks import Process, Task
from diag._state.trackers.descriptors import descriptor_of

# Healthy programs get these by the thousand, so tallying them by object would be slow.
ROUTINE = frozenset(
    {"EAGAIN", "EBADF", "ECHILD", "EEXIST", "EINPROGRESS", "EINTR", "EINVAL", "ENOENT", "ENOTTY"}
    | {"ETIMEDOUT"}
)
_TALLIED = ERRNO_NAMES - ROUTINE
MOST_PER_ERROR = 300

_ByObject = Bounded[tuple[Process, str, object], "Failure"]


@dataclass(slots=True, eq=False)
class Failure:
    """One process's failures of one call, with one error, on one path, address or descriptor."""

    task: Task  # of the last failure
    calls: Tally[Call]
    descriptor: Descriptor | None
    after: list[Call] = field(default_factory=list)  # its next calls after the last one
    # The last failure of the burst before, and the calls after it: a trace may end inside a burst.
    earlier: list[Call] = field(default_factory=list)
    on_this_descriptor: int = 1  # the last so many were on one descriptor, not a reused number


class Failures(Tracker):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.routine: Counter[tuple[str | None, str]] = Counter()  # by error and call
        self._by_error: dict[str | None, _ByObject] = defaultdict(lambda: Bounded(MOST_PER_ERROR))
        state.on_failure((*ROUTINE, "ENOSYS"), self._count)
        state.on_failure(_TALLIED, self._failed)
        state.on_failure(("EAGAIN",), self._refused)

    def of(self, *errors: str) -> Iterator[Failure]:
        """The failures with these errors. Raises LookupError for a misspelt or ROUTINE one."""
        for error in errors:
            if error not in _TALLIED:
                raise LookupError(f"{error} is not tallied; subscribe to it in a tracker")
            yield from self._by_error[error].values()

    @property
    def refused_forks(self) -> list[Failure]:
        """The forks and clones that failed with EAGAIN."""
        return list(self._by_error["EAGAIN"].values())

    @property
    def forgotten(self) -> int:
        return sum(failures.forgotten for failures in self._by_error.values())

    def _count(self, call: Call, task: Task) -> None:
        self.routine[call.error, call.name] += 1

    def _refused(self, call: Call, task: Task) -> None:
        if call.name in FORKS:
            self._failed(call, task)

    def _failed(self, call: Call, task: Task) -> None:
        failures, descriptor = self._by_error[call.error], descriptor_of(call, task)
        target = call.address or call.path or (descriptor and (descriptor.file.path or call.fd))
        key = (task.process, call.name, target)
        if failure := failures.get(key):
            if any(later is not call for later in failure.after):
                failure.earlier = [failure.calls.last, *failure.after]
            failure.calls.add(call)
            same = failure.descriptor is descriptor or call.fd not in task.process.table.closed
            failure.on_this_descriptor = failure.on_this_descriptor + 1 if same else 1
            failure.task, failure.descriptor = task, descriptor
        else:
            failure = failures[key] = Failure(task, Tally(call, call), descriptor)
        failure.after = task.follow(key)
