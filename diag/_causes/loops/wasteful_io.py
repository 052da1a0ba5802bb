"""Tiny reads or writes, or reading one file over and over, make up the work.

Each call costs the same however little it moves, so the process burns a core and gets little done.
The program lacks a buffer or a cache; the storage is not at fault.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

from diag._model.calls import OPENS, Call
from diag._model.phrases import plural, times
from diag._rules.cause import LIKELY, Cause, Fault, Quote, subject_of
from diag._rules.effects import LAGS, SPINS, Effect, Level
from diag._rules.mounts import is_stored
from diag._state.state import State
from diag._state.tasks import Trace
from diag._state.trackers.listings import Listings
from diag._state.trackers.recent_calls import RecentCalls

TINY = 16  # bytes
FEWEST, MOSTLY = 20, 0.9  # calls, and their share of the latest
BRIEF = 2  # seconds; a program may do anything for a moment
FEWEST_PASSES, READS_EACH = 5, 8  # over a file that is read again and again
_MOVES = {"read", "write", "pread64", "pwrite64"}
_SEEKS = {"lseek", "_llseek"}


def detect(state: State) -> Iterator[Fault]:
    for trace, recent in state[RecentCalls].calls.items():
        calls = list(recent)
        if trace.is_filled_by(len(calls), 1) or _lasts(trace, calls):
            yield from _tiny(state, trace, calls) or _reread(state, trace, calls)


def _lasts(trace: Trace, calls: list[Call]) -> bool:
    """Whether the latest calls are like the whole of a long trace."""
    names = {call.name for call in calls} & (_MOVES | _SEEKS)
    total = sum(count.calls for count in trace.counts.values())
    alike = sum(trace.counts[name].calls for name in names & trace.counts.keys())
    return alike >= total * MOSTLY / 2 and (trace.seconds or BRIEF) >= BRIEF


def _tiny(state: State, trace: Trace, calls: list[Call]) -> list[Fault]:
    on_fd = defaultdict(list)
    for call in calls:
        is_tiny = call.name in _MOVES and 0 < (call.result or 0) == call.number(2)
        if call.name in _SEEKS or (is_tiny and (call.result or 0) <= TINY):
            on_fd[call.fd].append(call)
    own = max(on_fd.values(), key=len, default=[])
    moves = [call for call in own if call.name in _MOVES]
    if len(moves) < FEWEST or len(own) < MOSTLY * len(calls):
        return []
    call, process = moves[-1], trace.process_of(moves[-1].tid)
    file = state[Listings].file(process, process.table.open.get(call.fd))
    if not (is_stored(file.path) or (len(own) > len(moves) and not file.path)):
        return []  # a pipe or a device may have to be read so
    verb = "reads" if "read" in call.name else "writes"
    fault = Fault(
        key_suffix=file.path or "",
        does=f"{verb} {file.path or f'fd {call.fd}'} {plural(call.result or 0, 'byte')} at a time, "
        "and does little else.",
        confidence=LIKELY,
        evidence=[Quote(call, f"{len(moves):,} of the last {len(calls):,} calls are like this")],
        subject=subject_of(state, process, fd=call.fd, path=file.path),
    )
    return [fault]


def _reread(state: State, trace: Trace, calls: list[Call]) -> list[Fault]:
    opens = [call for call in calls if call.name in OPENS and not call.error]
    path, passes = next(iter(Counter(call.path for call in opens).most_common(1)), (None, 0))
    if passes < FEWEST_PASSES or passes < len(opens) or not is_stored(path):
        return []
    reads = [call for call in calls if call.name == "read" and call.fd == opens[-1].result]
    is_of_the_resolver = (path or "").startswith("/etc/")  # which has causes of its own
    if is_of_the_resolver or len(reads) < max(READS_EACH * passes, MOSTLY * len(calls) / 2):
        return []
    fault = Fault(
        key_suffix=path or "",
        does=f"reads {path} from its start over and over, and does little else.",
        confidence=LIKELY,
        evidence=[Quote(opens[-1], f"{times(passes)} in the last {len(calls):,} calls")],
        subject=subject_of(state, trace.process_of(opens[-1].tid), path=path),
    )
    return [fault]


CAUSE = Cause(
    lookalike="A protocol's small headers, and a shell that reads a pipe a byte at a time.",
    confirm=("ls -l {path}", "cat /proc/{pid}/io; sleep 1; cat /proc/{pid}/io"),
    fix=(
        "Look for a setting that turns on a buffer or a cache for that file, or for a release that "
        "has one. If the file has grown far beyond its usual size, find out why.",
    ),
    level=Level.DEGRADED,
    leads_to=(LAGS, SPINS, Effect("busy-loop")),
)
