"""A running process as a stream of records, through whichever back end works."""

import math
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain

from diag._live.options import Backend, Follow
from diag._live.proc import Inspector, descriptors, process_info
from diag._live.proc.patience import gathered
from diag._live.proc.processes import Stat
from diag._live.target import NoSuchProcess, Target
from diag._live.tracer import Tracer, Unavailable
from diag._model.errors import DiagError
from diag._model.events import CaptureInfo, Gap, Remark
from diag._model.records import Record
from diag._model.snapshots import DescriptorListing, ProcessInfo
from diag._model.source import Clock, Source

TICK = 0.1  # seconds between batches
MOST_INSPECTED = 32  # processes
INSPECTION_SECONDS = 5  # after which no further process is begun
LAST_WORDS = 0.5  # seconds to wait for the news of how the target ended
LISTING_SHARE = 0.02  # of diag's time that listing descriptors after gaps may take
SLOWS_THE_TARGET = "strace slows a busy daemon many times over while it is attached."


class Capture:
    """Attached while it is entered. Iterating gives batches of records until the time is up,
    the target exits or `stop` is called."""

    def __init__(
        self,
        target: Target,
        *,
        backend: Backend = Backend.AUTO,
        follow: Follow = Follow.DAEMON,
        duration: float | None = None,
        warn: Callable[[str], None] = lambda _: None,
    ) -> None:
        if duration is not None and not 0 < duration < math.inf:
            raise DiagError(f"A duration of {duration:g} s makes no sense.", "Give one above 0.")
        self.target, self.duration = target, duration
        self.target_exited = False
        self.survivors: list[int] = []  # the processes that it followed to the end
        self.source = Source(
            f"{target.name}[{target.pid}]", clock=Clock.EPOCH, host=os.uname().nodename, live=True
        )
        self._backend, self._follow, self._warn = backend, follow, warn
        self._resources = ExitStack()
        self._inspectors: dict[int, Inspector] = {}
        self._first: list[Record] = []
        self.is_stopping = False
        self._began, self._ended = time.monotonic(), math.inf
        self._next_listing = 0.0

    def __enter__(self) -> "Capture":
        if self._backend is not Backend.AUTO:
            self._attach(self._backend)
            return self
        try:
            self._attach(Backend.EBPF)
        except Unavailable as no_ebpf:
            try:
                self._attach(Backend.STRACE)
            except Unavailable as no_strace:
                remedies = dict.fromkeys(filter(None, (no_ebpf.remedy, no_strace.remedy)))
                raise DiagError(
                    f"{no_ebpf.message} {no_strace.message}", "\n".join(remedies)
                ) from None
            reason = f"Used strace instead of eBPF: {no_ebpf.message}"
            self._warn(f"{reason} {no_ebpf.remedy}".rstrip() + f"\n{SLOWS_THE_TARGET}")
            self._first.append(Remark(reason))
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def _attach(self, backend: Backend) -> None:
        with ExitStack() as resources:
            try:
                self._tracer = self._prepare(backend, resources)
                self._check_running()
                self._first = self._shared_with_tracer(self._seed())
                self._tracer.attach()
            except Unavailable:
                self._check_running()  # which is the better explanation
                raise
            self._began = time.monotonic()
            self._resources = resources.pop_all()

    def _prepare(self, backend: Backend, resources: ExitStack) -> Tracer:
        if backend is Backend.EBPF:
            from diag._live.ebpf.tracer import EbpfTracer

            return EbpfTracer(self.source, self.target, self._follow, resources)
        from diag._live.strace.tracer import StraceTracer

        return StraceTracer(self.source, self.target, self._follow, resources, self.duration)

    def _check_running(self) -> None:
        if not self.target.is_running():
            raise NoSuchProcess(
                f"{self.target.name} (pid {self.target.pid}) exited before diag could attach.",
                "For a daemon that dies at start-up, use `diag run -- COMMAND`.",
            )

    def _seed(self) -> list[Record]:
        self._inspectors = {}
        if self.target.program:  # so far it is a copy of diag
            self._inspector(self.target.pid)
            info = process_info(self.source, self.target.pid)
            return [replace(info, name=self.target.name, command=())] if info else []
        pids = self.target.processes(self._follow)
        seeds = _gather(self._inspector(pid).begin for pid in pids[:MOST_INSPECTED])
        described = {record.pid for record in seeds if isinstance(record, ProcessInfo)}
        others = (process_info(self.source, pid) for pid in pids if pid not in described)
        return [*seeds, *filter(None, others)]

    def _inspector(self, pid: int) -> Inspector:
        if pid not in self._inspectors:
            self._inspectors[pid] = Inspector(self.source, pid, context=pid == self.target.pid)
        return self._inspectors[pid]

    def stop(self) -> None:
        """End after the present batch. It may be called from a signal handler or a thread."""
        self.is_stopping = True

    @property
    def seconds(self) -> float:
        return min(time.monotonic(), self._ended) - self._began

    @property
    def info(self) -> CaptureInfo:
        return CaptureInfo(
            backend=self._tracer.name,
            pid=self.target.pid,
            process=self.target.name,
            host=self.source.host or "",
            seconds=self.seconds,
            lost=self._tracer.lost,
            sampled_out=self._tracer.sampled_out,
        )

    def totals(self) -> list[Record]:
        """The exact counts so far, and how the capture has gone."""
        return [*self._tracer.totals(), self.info]

    def look(self) -> list[Record]:
        """The latest calls, those in progress, all that /proc shows, and the totals."""
        latest = [*self._tracer.take(), *self._tracer.blocked()]
        return [*latest, *self._inspect(self._followed()), *self.totals()]

    def records(self) -> Iterator[Record]:
        return chain.from_iterable(self)

    def __iter__(self) -> Iterator[list[Record]]:
        yield [self.source, self.info, *self._first]
        self._first, is_stale = [], False
        while not self._is_over():
            tick = time.monotonic()
            batch = self._tracer.take()
            is_stale = is_stale or Gap in map(type, batch)
            if is_stale and tick > self._next_listing:
                batch += self._resynchronise()
                is_stale = False
            yield batch
            left = (self.duration or math.inf) - self.seconds
            time.sleep(max(0, min(tick + TICK - time.monotonic(), left)))
        self.target_exited = not self.target.is_running()
        if not self._tracer.follows_anything() and not self.target_exited:
            yield [Remark(f"Tracing ended early, after {self.seconds:.1f} s.")]
        self._ended = time.monotonic()
        while self.target_exited and self.target.pid in self._tracer.processes():
            if time.monotonic() > self._ended + LAST_WORDS:
                break
            time.sleep(0.01)
            yield self._tracer.take()
        self.survivors += self._followed()
        yield self._tracer.detach()
        yield [*self._inspect(self.survivors), *self.totals()]

    def _is_over(self) -> bool:
        self.target_exited = self.target_exited or not self.target.is_running()
        # A command that diag started may leave its work to a child, as daemons do.
        if self.is_stopping or (self.target_exited and not self.target.program):
            return True
        if not self._tracer.follows_anything():
            return True
        return self.seconds >= (self.duration or math.inf)

    def _followed(self) -> list[int]:
        others = [
            pid for pid in self._tracer.processes() if pid != self.target.pid and Stat.of(pid)
        ]
        return ([self.target.pid] * self.target.is_running() + others)[:MOST_INSPECTED]

    def _inspect(self, pids: list[int]) -> list[Record]:
        inspectors = self._inspectors = {pid: self._inspector(pid) for pid in pids}
        return self._shared_with_tracer(_gather(each.look for each in inspectors.values()))

    def _resynchronise(self) -> list[Record]:
        """What became of the descriptors during a gap."""
        began = time.monotonic()
        listings, _ = gathered((descriptors(self.source, pid) for pid in self._followed()), 1)
        records = self._shared_with_tracer([*filter(None, listings)])
        self._next_listing = began + max(1, (time.monotonic() - began) / LISTING_SHARE)
        return records

    def _shared_with_tracer(self, records: list[Record]) -> list[Record]:
        for record in records:
            if isinstance(record, DescriptorListing):
                self._tracer.listed(record)
            elif isinstance(record, ProcessInfo):
                self._tracer.described(record)
        return records


def _gather(inspections: Iterable[Callable[[], list[Record]]]) -> list[Record]:
    """Many workers may all be slow to answer, for one reason."""
    records: list[Record] = []
    give_up = time.monotonic() + INSPECTION_SECONDS
    for inspect in inspections:
        records += inspect()
        if time.monotonic() > give_up:
            break
    return records
