"""Finds threads that compute and make no calls, and says which of them are known to spin."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from diag._daemons import is_daemon
from diag._model.calls import Frame
from diag._model.phrases import series
from diag._model.snapshots import CpuSamples, ProcessInfo, SocketRow, ThreadInfo, WaitLink
from diag._rules.cause import Quote, listed_name
from diag._rules.stuck_calls import LONG, SHORT
from diag._state.state import State
from diag._state.trackers.cpu_loops import CpuLoops
from diag._state.trackers.listings import Listings
from diag._state.trackers.requests import Requests
from diag._state.trackers.wait_chains import WaitChains

MOSTLY = 0.8  # of the capture
HOT = 0.1  # of the samples
FULL_CORE = 0.9
_NUMERICAL = re.compile(r"blas|blis|lapack|mkl_|fftw|_umath|^libtorch|^libm(vec)?[.-]")


@dataclass(frozen=True)
class BusyThread:
    thread: ThreadInfo
    seconds: float  # since its last call, during which it ran or waited for a CPU
    cpu_seconds: float  # of those, how many it ran
    samples: list[CpuSamples]  # the hottest first
    is_in_a_daemon: bool
    waiter: Quote | None  # shows that something waits for it

    @property
    def is_starved(self) -> bool:
        return self.cpu_seconds < SHORT and self.cpu_seconds * 2 < self.seconds

    @property
    def is_calculating(self) -> bool:
        """Whether most of its time goes into numerical libraries."""
        inside = sum(row.count for row in self.samples if _NUMERICAL.search(_library(row.frame)))
        return inside * 2 > sum(row.count for row in self.samples)

    @property
    def is_spinning(self) -> bool:
        """A scheduler's daemon never computes for so long. Any other program may."""
        holds_up_others = self.waiter is not None and not self.is_calculating
        return not self.is_starved and (self.is_in_a_daemon or holds_up_others)

    @property
    def place(self) -> str:
        """As in ", in walk (libjobs.so)"; "" with no samples."""
        return f", in {series(_place(row.frame) for row in self._hot)}" if self.samples else ""

    def quotes(self) -> list[Quote]:
        total = sum(row.count for row in self.samples)
        shares = (Quote(row, f"{row.count / total:.0%} of samples") for row in self._hot)
        return [Quote(self.thread), *shares, *filter(None, [self.waiter])]

    @property
    def _hot(self) -> list[CpuSamples]:
        enough = HOT * sum(row.count for row in self.samples)
        return [row for row in self.samples[:3] if row.count >= enough] or self.samples[:1]


def busy_threads(state: State) -> list[BusyThread]:
    """Those that were silent for most of a live capture; any that was sampled comes first."""
    observed = state.capture.seconds if state.capture else 0
    enough = min(2 * LONG, max(SHORT, MOSTLY * observed))
    found = []
    for thread in state[WaitChains].threads:
        if (seconds := _silent_for(state, thread)) >= enough:
            busy = BusyThread(
                thread,
                seconds,
                seconds * _share_of_a_core(state, thread, seconds),
                _samples(state, thread),
                is_daemon(listed_name(state, thread.pid)),
                next(_waiters(state, thread, seconds), None),
            )
            found.append(busy)
    return sorted(found, key=lambda busy: not busy.samples)


def _silent_for(state: State, thread: ThreadInfo) -> float:
    """How long a traced thread has wanted the CPU since it last did anything that shows."""
    trace = state.traces.get(thread.source.trace)
    if not (state.capture and trace and thread.tid in trace.tasks):
        return 0.0
    busy = min(thread.busy_seconds or 0, state.capture.seconds)
    call = state[CpuLoops].last_purposeful.get(thread.tid or 0)
    if call and call.time and thread.time:
        return min(busy, thread.time - call.time - (call.duration or 0))
    return busy


def _share_of_a_core(state: State, thread: ThreadInfo, seconds: float) -> float:
    """What it got since the last look that was `seconds` or more ago, or else since the first."""
    now = thread.time or 0
    looks = [row for row in state[Listings].rows(ThreadInfo) if row.tid == thread.tid] or [thread]
    before = next((row for row in reversed(looks) if (row.time or 0) <= now - seconds), looks[0])
    elapsed = now - (before.time or now)
    used = (thread.cpu_seconds or 0) - (before.cpu_seconds or 0)
    return min(1.0, used / elapsed) if elapsed > 0 else 1.0


def _samples(state: State, thread: ThreadInfo) -> list[CpuSamples]:
    rows = [row for row in state[Listings].rows(CpuSamples) if row.tid == thread.tid]
    return sorted((row for row in rows if row.time == rows[-1].time), key=lambda row: -row.count)


def _waiters(state: State, thread: ThreadInfo, seconds: float) -> Iterator[Quote]:
    """Threads that want its mutex, and clients that nobody has accepted in that time."""
    chains, listings, since = state[WaitChains], state[Listings], (thread.time or 0) - seconds
    for link in listings.rows(WaitLink):
        if link.kind == "mutex" and link.holder_tid == thread.tid and chains.link(link.tid) is link:
            yield Quote(link, "waits for it")
    arrivals = state[Requests].arrivals.get(state.trace_of(thread.source))
    if arrivals and (arrivals.accepts.last.time or 0) > since:
        return
    held = listings.by_pid.get(thread.pid, [])[-1:]
    own = {row.file.local for each in held for row in each.rows if row.file.state == "LISTEN"}
    sockets = (row for row in listings.rows(SocketRow) if row.file.state == "LISTEN")
    queues = {row.file.local: row for row in sockets if row.file.local in own}
    yield from (Quote(row, "clients wait") for row in queues.values() if row.unread)


def _library(frame: Frame) -> str:
    return PurePosixPath(frame.library).name


def _place(frame: Frame) -> str:
    return f"{frame.function} ({_library(frame)})" if frame.function else _library(frame)


def busy_in_listings(state: State) -> list[ProcessInfo]:
    """The processes that use a full core in top or ps, beside a trace with no calls."""
    is_traced = any("strace" in each.kinds and not each.live for each in state.sources)
    if not is_traced or state.has_calls:
        return []
    return [info for info in state[Listings].rows(ProcessInfo) if (info.cpu or 0) >= FULL_CORE]
