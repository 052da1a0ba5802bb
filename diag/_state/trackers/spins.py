"""Finds stretches in which a thread neither waits nor gets anything done."""

from collections import Counter, deque
from dataclasses import dataclass, field

from diag._model.calls import (
    ACCEPTS,
    EXECS,
    FORKS,
    FUTEXES,
    MULTIPLEXERS,
    OPENS,
    READS,
    SLEEPS,
    STATS,
    WRITES,
    Call,
)
from diag._state.state import State, Tracker
from diag._state.table import LOG
from diag._state.tally import Bounded, Tally, counted
from diag._state.tasks import Process, Trace
from diag._state.trackers.log_text import is_log_text

# A spin that matters goes on, so past the first calls a share of the windows is enough.
ALWAYS_EXAMINED, ONE_IN = 30_000, 24
SAMPLE = 256  # calls kept of a stretch
LONG_CALL = 0.25  # seconds; a shorter one may only have been waiting for a CPU
AT_ONCE = 0.0002  # seconds; a wait that a signal ends sooner than this never slept
MANY_CALLS, LONG_SPIN = 200, 0.5  # calls and seconds that make a spin long
MANY_UNTIMED_CALLS = 1000
FAST = 20  # calls a second

_MOVES = READS | WRITES | {"sendfile", "splice", "copy_file_range", "getdents", "getdents64"}
_ACHIEVES = ACCEPTS | FORKS | EXECS | {"connect", "io_uring_enter", "io_submit", "io_getevents"}
_TIME_OUT_AS_EAGAIN = {"rt_sigtimedwait", "semtimedop"}
_BLOCKING = SLEEPS | MULTIPLEXERS | READS | ACCEPTS | _TIME_OUT_AS_EAGAIN | {"wait4", "waitid"}
_INTERRUPTIONS = {"EINTR", "ERESTARTSYS", "ERESTARTNOHAND", "ERESTART_RESTARTBLOCK"}
_Thread = tuple[Trace, int]


@dataclass(slots=True, eq=False)
class Spin:
    trace: Trace
    tid: int
    calls: Tally[Call]
    sample: deque[Call] = field(default_factory=lambda: deque(maxlen=SAMPLE))  # the latest
    opened: set[int] = field(default_factory=set)  # files that it opened itself
    ended: bool = False

    @property
    def process(self) -> Process:
        return self.trace.process_of(self.tid)

    @property
    def is_long(self) -> bool:
        seconds = self.calls.seconds
        if seconds is None:
            return self.calls.count >= MANY_UNTIMED_CALLS
        return self.calls.count >= MANY_CALLS and seconds >= LONG_SPIN

    @property
    def fills_the_trace(self) -> bool:
        """Whether it is most of a recorded trace, and still going at the end."""
        rate = self.calls.rate
        most = self.calls.count * 2 > self.trace.calls and not self.trace.source.live
        return most and not self.ended and (rate is None or rate > FAST)


@dataclass(slots=True, eq=False)
class Mix:
    """What the examined calls of one trace were."""

    calls: int = 0
    waits_and_writes: int = 0
    zone_checks: Tally[Call] | None = None
    busiest: list[Call] = field(default_factory=list)  # a run of the busiest thread's calls


def is_real_wait(call: Call) -> bool:
    if (call.duration or 0) >= LONG_CALL:
        return True
    if call.name in FUTEXES:
        return "WAIT" in call.args and call.error != "EAGAIN"
    if call.error in _INTERRUPTIONS:
        return call.name in _BLOCKING and (call.duration is None or call.duration >= AT_ONCE)
    if call.name in _TIME_OUT_AS_EAGAIN:
        timed_out = call.error == "EAGAIN"
    else:
        timed_out = call.result == 0 and (call.name in SLEEPS or call.name in MULTIPLEXERS)
    return timed_out and call.timeout != 0


class Spins(Tracker):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._running: Bounded[_Thread, Spin] = Bounded(500)
        self._ended: Bounded[_Thread, Spin] = Bounded(100)
        self._mixes: dict[Trace, Mix] = {}
        self._skipped: dict[Trace, list[Call]] = {}  # the latest window, if it was passed over
        state.on_window(self._window)

    @property
    def spins(self) -> list[Spin]:
        self._catch_up()
        spins = [*self._running.values(), *self._ended.values()]
        return [spin for spin in spins if spin.is_long or spin.fills_the_trace]

    @property
    def mixes(self) -> dict[Trace, Mix]:
        self._catch_up()
        return self._mixes

    def _catch_up(self) -> None:
        while self._skipped:
            self._examine(*self._skipped.popitem())

    def _window(self, calls: list[Call], trace: Trace) -> None:
        mix = self._mixes.get(trace)
        if mix and mix.calls > ALWAYS_EXAMINED + trace.calls // ONE_IN:
            self._skipped[trace] = calls.copy()
        else:
            self._skipped.pop(trace, None)
            self._examine(trace, calls)

    def _examine(self, trace: Trace, calls: list[Call]) -> None:
        mix = self._mixes.setdefault(trace, Mix())
        mix.calls += len(calls)
        tid, count = Counter(call.tid for call in calls).most_common(1)[0]
        if count >= min(len(mix.busiest), SAMPLE):
            mix.busiest = [call for call in calls if call.tid == tid][-SAMPLE:]
        for call in calls:
            waited, thread = is_real_wait(call), (trace, call.tid)
            mix.waits_and_writes += waited or call.name in WRITES
            if call.name in STATS and _is_zone_check(call):
                mix.zone_checks = counted(mix.zone_checks, call)
            spin = self._running.get(thread)
            if waited or _is_progress(call, spin, trace):
                if spin:
                    self._end(thread)
                continue
            if spin:
                spin.calls.add(call)
            else:
                spin = self._running[thread] = Spin(trace, call.tid, Tally(call, call))
            spin.sample.append(call)
            if call.name in OPENS and call.result:
                spin.opened.add(call.result)

    def _end(self, thread: _Thread) -> None:
        spin = self._running.pop(thread)
        spin.ended = True
        if spin.calls.count >= MANY_CALLS and spin.is_long:
            self._ended[thread] = spin


def _is_zone_check(call: Call) -> bool:
    return ("/localtime" in call.args or "\\x" in call.args) and call.path == "/etc/localtime"


def _is_progress(call: Call, spin: Spin | None, trace: Trace) -> bool:
    """Whether it gets something done. Logging does not, nor reading a file that the spin opened."""
    if call.name in _ACHIEVES:
        return call.error is None
    if call.name not in _MOVES or (call.result or 0) <= 0:
        return call.result is None
    if call.name in READS:
        return not (spin and call.fd in spin.opened)
    task = trace.tasks.get(call.tid)
    descriptor = task.process.table.open.get(call.fd) if task else None
    return not ((descriptor and descriptor.role == LOG) or is_log_text(call))
