"""One-line notes on things that look alarming and are not."""

from collections.abc import Iterator

from diag._model.calls import ACCEPTS, CHILD_WAITS, FUTEXES, PATH_CALLS, READS
from diag._state.state import State
from diag._state.trackers.bad_descriptors import SHORTEST_SWEEP, BadDescriptors
from diag._state.trackers.failures import Failures
from diag._state.trackers.lookups import Lookups

NOTICEABLE = 0.03  # of all calls
MOST_NOTES = 4

# The error, the calls on which it is routine, and why.
HARMLESS = (
    ("ETIMEDOUT", FUTEXES, "from futex is a thread's timer running out, not a network fault"),
    ("EAGAIN", FUTEXES, "from futex means that a lock was freed just in time"),
    ("EAGAIN", READS | ACCEPTS, "on a non-blocking descriptor only means 'nothing more for now'"),
    ("ENOENT", PATH_CALLS, "is how programs search for libraries and optional files"),
    ("EINPROGRESS", {"connect"}, "is how a non-blocking connect begins"),
    ("ENOTTY", {"ioctl"}, "answers the question 'is this a terminal?'"),
    ("ECHILD", CHILD_WAITS, "ends a round of reaping children"),
    ("ENOSYS", {"clone3", "statx", "faccessat2", "close_range", "rseq"}, "leads to an older call"),
)


def routine_notes(state: State) -> list[str]:
    """A note for each of the commonest routine errors."""
    calls = sum(trace.calls for trace in state.traces.values())
    least = max(2, NOTICEABLE * calls)
    seen = sorted(_candidates(state), reverse=True)
    notes = [
        f"Harmless: {what} ({count:,} times) {why}." for count, what, why in seen if count >= least
    ]
    return notes[:MOST_NOTES]


def _candidates(state: State) -> Iterator[tuple[int, str, str]]:
    errors = state[Failures].routine
    for error, names, why in HARMLESS:
        yield sum(errors[error, name] for name in names), error, why
    swept = sum(sweep.calls.count for sweep in state[BadDescriptors].sweeps.values())
    yield (
        swept if swept >= SHORTEST_SWEEP else 0,
        "EBADF",
        "on one number after another is a sweep before an exec",
    )
    resolvers = [each for each in state[Lookups].resolvers.values() if not each.nscd_refused]
    probes = sum(each.nscd_failures.count for each in resolvers if each.nscd_failures)
    yield probes, "nscd's ENOENT", "is glibc checking for a cache that this host does not run"
