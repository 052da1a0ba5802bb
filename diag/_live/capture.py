"""A running process as a stream of records, through whichever back end works."""

import math
import os
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain

from diag._daemons import is_daemon
from diag._live.deferring import Deferred, held_back
from diag._live.heirs import Departure
from diag._live.options import Backend, Follow
from diag._live.party import Party
from diag._live.proc import procfs
from diag._live.proc.neighbours import listeners
from diag._live.survey import Survey
from diag._live.target import START_IT, Target
from diag._live.tracer import Tracer, Unavailable
from diag._live.untraced import Untraced
from diag._model.calls import Call
from diag._model.errors import DiagError, NoSuchProcess
from diag._model.events import CaptureInfo, Exit, Gap, Remark, Signal
from diag._model.records import Record
from diag._model.source import Clock, Source

TICK = 0.1  # seconds between batches
EXIT_TIMEOUT = 0.5  # seconds to wait for the news of how the target ended, and then for its heir
STRACE_WARNING = (
    "strace slows a busy daemon many times over, and makes waits such as epoll_wait return EINTR, "
    "which ends a program that does not try again. --backend ebpf never uses strace."
)


def check_duration(duration: float | None) -> None:
    if duration is not None and not 0 < duration < math.inf:
        raise DiagError(f"A duration of {duration:g} s makes no sense.", "Give one above 0.")


class Capture:
    """Attached while it is entered. Iterating gives batches of records until the time is up,
    the daemon ends or `stop` is called. Those of one `party` share a probe."""

    def __init__(
        self,
        target: Target,
        *,
        backend: Backend = Backend.AUTO,
        follow: Follow = Follow.DAEMON,
        duration: float | None = None,
        warn: Callable[[str], None] = lambda _: None,
        party: Party | None = None,
    ) -> None:
        check_duration(duration)
        self.target, self.duration = target, duration
        self.target_exited = False
        self.calls = 0  # recorded so far
        self._departure = Departure(target)
        self._daemon_ended = self._has_detached = False
        self.side_effect: str | None = None  # the first harm that tracing did
        self.survivors: list[int] = []  # the processes that it followed to the end
        self.source = Source(
            f"{target.name}[{target.pid}]", clock=Clock.EPOCH, host=os.uname().nodename, live=True
        )
        self._backend, self._follow, self._warn = backend, follow, warn
        self._party, self._resources = party, ExitStack()
        self._first: list[Record] = []
        self.is_stopping = False
        self._began, self._ended = time.monotonic(), math.inf

    def __enter__(self) -> "Capture":
        if self._backend is not Backend.AUTO:
            self._attach(self._backend)
            return self
        try:
            self._attach(Backend.EBPF)
        except Unavailable as no_ebpf:
            try:
                why = f"Falling back to strace: {no_ebpf.message} {no_ebpf.remedy}".rstrip()
                self._attach(Backend.STRACE, why)
            except Unavailable as no_strace:
                remedies = dict.fromkeys(filter(None, (no_ebpf.remedy, no_strace.remedy)))
                raise DiagError(
                    f"{no_ebpf.message} {no_strace.message}", "\n".join(remedies)
                ) from None
            self._first.append(Remark(f"Used strace instead of eBPF: {no_ebpf.message}"))
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def only_look(self) -> None:
        """In place of entering: read /proc and its logs, and trace nothing."""
        self._attach(None)

    def _attach(self, backend: Backend | None, why: str = "") -> None:
        with ExitStack() as resources:
            try:
                self.tracer = self._prepare(backend, resources)
                self._check_running()
                if backend is Backend.STRACE:
                    self._warn(f"{why}\n{STRACE_WARNING}".lstrip())
                self._survey = Survey(self.source, self.target, self.tracer)
                self._first = self._survey.begin(self._follow)
                self.tracer.learn(self._first)
                if backend is Backend.STRACE and self.is_stopping:
                    raise KeyboardInterrupt  # the warning has been heeded
                self.tracer.attach()
            except Unavailable:
                self._check_running()  # which is the better explanation
                raise
            except OSError as error:  # a sick node may have no process or descriptor to spare
                tool = backend.value if backend else "to inspect it"
                raise Unavailable(f"Cannot start {tool}: {error}.") from error
            self._began = time.monotonic()
            self._resources = resources.pop_all()

    def _prepare(self, backend: Backend | None, resources: ExitStack) -> Tracer:
        if backend is None:
            return Untraced(self.target, self._follow)
        if backend is Backend.EBPF:
            from diag._live.ebpf.tracer import EbpfTracer

            party = self._party or resources.enter_context(Party([self.target], self._follow))
            return EbpfTracer(self.source, self.target, party, resources)
        from diag._live.strace.tracer import StraceTracer

        return StraceTracer(self.source, self.target, self._follow, resources, self.duration)

    def _check_running(self) -> None:
        if not self.target.is_running():
            raise NoSuchProcess(
                f"{self.target.name} (pid {self.target.pid}) exited before diag could attach.",
                START_IT,
            )

    def stop(self) -> None:
        """End after the present batch. It may be called from a signal handler or a thread."""
        self.is_stopping = True

    @property
    def daemon(self) -> Target:
        """The target, or the child to which it has left its work."""
        return self._departure.process

    @property
    def seconds(self) -> float:
        return min(time.monotonic(), self._ended) - self._began

    @property
    def info(self) -> CaptureInfo:
        return CaptureInfo(
            backend=self.tracer.name,
            loader=self.tracer.loader,
            pid=self.daemon.pid,
            process=self.daemon.name,
            host=self.source.host or "",
            seconds=self.seconds,
            lost=self.tracer.lost,
            sampled_out=self.tracer.sampled_out,
            has_log=self._survey.has_log,
            place=self._party.targets.index(self.target) if self._party else 0,
        )

    def totals(self) -> list[Record]:
        """The exact counts so far, and how the capture has gone."""
        return [*self.tracer.totals(), self.info]

    def look(self) -> list[Record]:
        """The latest calls, those in progress, all that /proc shows, and the totals."""
        latest = [*self.tracer.take(), *self.tracer.blocked()]
        snapshots = self._survey.look(self._survey.followed())
        return self._noted([*latest, *self._survey.among_calls(snapshots), *self.totals()])

    def records(self) -> Iterator[Record]:
        return chain.from_iterable(in_turns([self], at_once=False))

    def __iter__(self) -> Iterator[list[Record]]:
        return in_turns([self], at_once=True)

    def turns(self) -> Iterator[list[Record] | None]:
        """Its batches, with None wherever other captures are to have their turn."""
        return (batch and self._noted(batch) for batch in self._batches())

    @property
    def seconds_left(self) -> float:
        return 0 if self._ended < math.inf else (self.duration or math.inf) - self.seconds

    def _noted(self, records: list[Record]) -> list[Record]:
        """The same records. It stops the capture if one says that tracing has done harm."""
        for record in records:
            self.calls += type(record) in (Call, Deferred)
            if type(record) is Call:
                self._has_detached |= record.name == "setsid"
            elif type(record) is Exit or type(record) is Signal:
                self._departure.note(record)
            elif type(record) is Remark and record.is_side_effect and not self.side_effect:
                self.side_effect = record.text
                self.stop()
        return records

    def _batches(self) -> Iterator[list[Record] | None]:
        yield [self.source, self.info, *self._first]
        self._first = []
        while True:
            yield from self._follow_daemon()
            if self._is_over():
                break
            batch = self.tracer.take()
            self._survey.is_stale |= Gap in map(type, batch)
            yield batch + self._survey.resynchronise()
            yield None
        yield from self._follow_daemon()
        self._ended = time.monotonic()
        yield list(self._why_cut_short())
        self.survivors += self._survey.followed()
        yield self.tracer.detach()
        yield None
        if self.side_effect:
            self.survivors[:] = [pid for pid in self.survivors if not procfs.has_ended(pid)]
        if self.target.program and self.target_exited:  # it may have found its port taken
            yield list(listeners(self.source))
        yield [*self._survey.look(self.survivors), *self.totals()]

    def _follow_daemon(self) -> Iterator[list[Record]]:
        """If it has ended, wait to hear how, and turn to the child that carries on."""
        while not self._daemon_ended and not self.daemon.is_running():
            self.target_exited, give_up = True, time.monotonic() + EXIT_TIMEOUT
            while not self._departure.exit and time.monotonic() < give_up:
                time.sleep(0.01)
                yield self.tracer.take()
            parent, heir = self.daemon, (yield from self._await_heir())
            if heir:
                self._departure = Departure(heir)
                self._survey.turn_to(heir)
                text = f"{parent.name} (pid {parent.pid}) left its work to pid {heir.pid}."
                yield [Remark(text), self.info]
            else:
                self._daemon_ended = True

    def _await_heir(self) -> Generator[list[Record], None, Target | None]:
        """The child that carries on, if any. It may not have run yet, or be forking in its turn."""
        departure, is_command = self._departure, self.target.program is not None
        give_up = time.monotonic() + EXIT_TIMEOUT
        while not (heir := departure.heir(self.tracer.processes(), is_command=is_command)):
            has_hope = departure.may_hand_over and self.tracer.follows_anything()
            if not has_hope or time.monotonic() > give_up:
                break
            time.sleep(0.01)
            yield self.tracer.take()
        return heir

    def _is_over(self) -> bool:
        # The other children of a command that diag started may yet tell what went wrong.
        if self.is_stopping or (self._daemon_ended and not self.target.program):
            return True
        if not self.tracer.follows_anything():
            return True
        return self.seconds_left <= 0

    def _why_cut_short(self) -> Iterator[Remark]:
        daemon, when = self.daemon, f"after {self.seconds:.1f} s"
        # A command that runs to its end has been seen whole; a daemon should not end.
        should_run = not self.target.program or self._has_detached or is_daemon(daemon.name)
        if self._daemon_ended and should_run:
            text = f"{daemon.name} is no longer running; the trace ended {when}."
            yield Remark(text, is_doubt=True)
        elif not self._daemon_ended and not self.tracer.follows_anything():
            yield Remark(f"Tracing ended early, {when}.", is_doubt=True)


def in_turns(captures: Sequence[Capture], *, at_once: bool) -> Iterator[list[Record]]:
    """The batches of attached captures. Unless wanted `at_once`, they come when tracing ends."""
    if at_once:
        return _ticks(captures)
    for capture in captures:
        capture.tracer.defer()
    return held_back(_ticks(captures))


def _ticks(captures: Sequence[Capture]) -> Iterator[list[Record]]:
    """Their batches, a tick of each at a time."""
    going = {capture: capture.turns() for capture in captures}
    while going:
        tick = time.monotonic()
        for capture, turns in list(going.items()):
            for batch in turns:
                if batch is None:
                    break
                yield batch
            else:
                del going[capture]
        left = max((capture.seconds_left for capture in going), default=0)
        time.sleep(max(0, min(tick + TICK - time.monotonic(), left)))
