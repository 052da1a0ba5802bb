"""Notices when a process ends straight after strace made one of its waits fail.

strace wakes a thread when it attaches, when it lets go, and for each signal that the kernel would
otherwise have discarded. Most calls then restart unseen, but a few return EINTR (see signal(7)).
"""

import re
import signal
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from diag._live.proc import procfs
from diag._live.proc.procfs import thread_lives
from diag._live.proc.tasks import blocked_call
from diag._live.proc.timeouts import collect_with_timeout
from diag._live.syscalls.constants import IGNORED_BY_DEFAULT
from diag._live.target import Target
from diag._model.calls import ACCEPTS, EPOLLS, FORKS, READS, WRITES, Call
from diag._model.events import SIDE_EFFECT, Exit, Remark, Signal, Unfinished
from diag._model.records import Record
from diag._model.source import Source

STRAIGHT_AFTER = 3.0  # seconds from the EINTR to an end that is put down to it
LAST_LOOK = 1.0  # seconds to look on after letting go, unless every wait has been taken up again

_NEVER_RESTARTED = EPOLLS | {
    *("semop", "semtimedop", "rt_sigtimedwait"),
    *("io_getevents", "io_pgetevents", "io_uring_enter"),
}
_ON_SOCKETS = READS | WRITES | ACCEPTS | {"connect"}  # not restarted if the socket has a time-out
_WAITS = _NEVER_RESTARTED | _ON_SOCKETS
_OWN_DOING = frozenset({"SIGABRT", "SIGBUS", "SIGFPE", "SIGILL", "SIGSEGV", "SIGTRAP"})
_NEW_ACTION = re.compile(r"(SIG\w+), \{(?:sa_handler=)?(\w+)")
_WOKEN = "while it was attached"  # until a signal tells more
_ANY_THREAD = 0
_MOST_DESCRIPTORS, _MOST_TASKS = 1024, 50_000


@dataclass
class _Interruption:
    name: str  # of the call
    fd: int
    occasion: str
    time: float | None = None  # None if it was at attaching
    is_certain: bool = True

    @classmethod
    def of_blocked(cls, call: Call, occasion: str, moment: float | None = None) -> "_Interruption":
        """Uncertain for a call on a socket, since /proc does not show whether it has a time-out."""
        return cls(call.name, call.fd, occasion, moment, call.name in _NEVER_RESTARTED)

    def is_taken_up_by(self, call: Call) -> bool:
        if self.name in EPOLLS:
            return call.name in EPOLLS
        return call.name == self.name and (call.fd == self.fd or self.name not in _ON_SOCKETS)


@dataclass(eq=False)
class _Process:
    pid: int
    ignored: set[str] = field(default_factory=lambda: set(IGNORED_BY_DEFAULT))  # signals
    interrupted: dict[int, _Interruption] = field(default_factory=dict)  # by thread
    first_seen: float | None = None  # when its first traced call began

    def take_up(self, call: Call) -> None:
        """Forget the interruption that this call recovers from."""
        for tid in (call.tid, _ANY_THREAD):
            if tid in self.interrupted and self.interrupted[tid].is_taken_up_by(call):
                del self.interrupted[tid]

    def interruption_before(self, moment: float) -> _Interruption | None:
        """The latest, if one came straight before this moment."""
        for interruption in reversed(self.interrupted.values()):
            if moment - (interruption.time or self.first_seen or moment) <= STRAIGHT_AFTER:
                return interruption
        return None


class Interruptions:
    def __init__(self, source: Source, target: Target) -> None:
        self._source, self._target = source, target
        self._processes: dict[int, _Process] = {}  # by thread

    def before_attaching(self, pid: int) -> None:
        """Look up the waits that attaching will cut short, as they will not be in the trace."""
        process = self._processes[pid] = _Process(pid)
        if pid == self._target.pid and self._target.program:
            return  # so far it is a copy of diag
        process.ignored, occasion = _ignored_signals(pid), "when it attached"
        if _uses_epoll(pid):  # a busy loop may be between two waits just now
            guess = _Interruption("epoll_wait", -1, occasion, is_certain=False)
            process.interrupted[_ANY_THREAD] = guess
        tids = procfs.numbers(f"{pid}/task")
        self._processes.update(dict.fromkeys(tids, process))
        for call in filter(_may_fail, self._in_progress(tids)):
            process.interrupted[call.tid] = _Interruption.of_blocked(call, occasion)

    def in_trace(self, records: Iterable[Record]) -> Iterator[Remark]:
        """A remark on each process that the records show to end straight after an interruption."""
        for record in records:
            if isinstance(record, Call):
                self._called(record)
            elif isinstance(record, Unfinished):
                self._called(record.call)
            elif isinstance(record, Signal):
                self._signalled(record)
            elif isinstance(record, Exit):
                yield from self._exited(record)

    def after_detaching(self, unfinished: Iterable[Call]) -> Iterator[Remark]:
        """A remark on each process that ends instead of going back to the waits that it was in."""
        now, give_up = time.time(), time.monotonic() + LAST_LOOK
        for call in filter(_may_fail, unfinished):
            interruption = _Interruption.of_blocked(call, "when it let go", now)
            self._process_of(call.tid).interrupted[call.tid] = interruption
        doubtful = list(dict.fromkeys(self._processes.values()))
        for process in doubtful:
            process.interrupted.pop(_ANY_THREAD, None)
        while time.monotonic() < give_up:
            if not (doubtful := [each for each in doubtful if each.interruption_before(now)]):
                return
            time.sleep(0.02)
            for process in doubtful:
                if procfs.has_ended(process.pid):
                    yield from self._blame(process, "ended", now)
                    process.interrupted.clear()
            tids = [tid for process in doubtful for tid in process.interrupted]
            for call in self._in_progress(tids):
                self._process_of(call.tid).take_up(call)

    def _in_progress(self, tids: list[int]) -> list[Call]:
        """The calls that these threads are blocked in, as far as /proc tells in time."""
        calls = (
            blocked_call(self._source, tid, procfs.read(f"{tid}/syscall"), lambda *_: b"")
            for tid in tids
        )
        return [call for call in collect_with_timeout(calls, LAST_LOOK) if call]

    def _process_of(self, tid: int) -> _Process:
        return self._processes.get(tid) or self._processes.setdefault(tid, _Process(tid))

    def _called(self, call: Call) -> None:
        process = self._process_of(call.tid)
        process.first_seen = process.first_seen or call.time
        if process.interrupted:
            process.take_up(call)
        if call.error == "EINTR" and call.name in _WAITS:
            moment = (call.time or 0) + (call.duration or 0)
            process.interrupted[call.tid] = _Interruption(call.name, call.fd, _WOKEN, moment)
        elif call.name == "rt_sigaction" and not call.error:
            _set_action(process, call)
        elif call.name in FORKS and (child := call.result or 0) > 0:
            is_thread = "CLONE_THREAD" in call.args
            self._processes[child] = process if is_thread else _Process(child, {*process.ignored})
            if len(self._processes) > _MOST_TASKS:  # a quick child ends before its fork returns
                known = self._processes.items()
                self._processes = {tid: each for tid, each in known if thread_lives(tid, tid)}

    def _signalled(self, record: Signal) -> None:
        process = self._process_of(record.tid)
        interruption = process.interrupted.get(record.tid)
        if interruption and interruption.occasion == _WOKEN:
            if record.name in process.ignored:
                interruption.occasion = f"at an ignored {record.name}"
            else:  # the wait would have failed without strace too
                del process.interrupted[record.tid]

    def _exited(self, record: Exit) -> Iterator[Remark]:
        process = self._processes.pop(record.tid, None)
        if process is None or process.pid != record.tid:
            return
        moment = record.time or time.time()
        if record.signal in _OWN_DOING:
            yield from self._blame(process, f"died of {record.signal}", moment)
        elif record.status:
            yield from self._blame(process, f"exited with status {record.status}", moment)
        elif record.status == 0 and process.pid == self._target.pid:  # children come and go
            process.interrupted.pop(_ANY_THREAD, None)
            yield from self._blame(process, "exited with status 0", moment)
        process.interrupted.clear()

    def _blame(self, process: _Process, ending: str, moment: float) -> Iterator[Remark]:
        if interruption := process.interruption_before(moment):
            whose = "" if process.pid == self._target.pid else "a child of "
            did = "interrupted" if interruption.is_certain else "may have interrupted"
            yield Remark(
                f"{SIDE_EFFECT} {whose}{self._target.name} (pid {process.pid}): "
                f"it {did} {interruption.name} with EINTR {interruption.occasion}, and the "
                f"process {ending} without waiting again. Check whether it must be started again, "
                "and trace it only with --backend ebpf, which interrupts nothing.",
                is_side_effect=True,
            )


def _set_action(process: _Process, call: Call) -> None:
    if action := _NEW_ACTION.match(call.args):
        name, handler = action.groups()
        if handler == "SIG_IGN" or (handler == "SIG_DFL" and name in IGNORED_BY_DEFAULT):
            process.ignored.add(name)
        else:
            process.ignored.discard(name)


def _ignored_signals(pid: int) -> set[str]:
    status = procfs.fields(f"{pid}/status")

    def named_in(mask: str) -> set[str]:
        bits = int(status.get(mask, "0"), 16)
        return {each.name for each in signal.Signals if bits >> (each - 1) & 1}

    return named_in("SigIgn") | (IGNORED_BY_DEFAULT - named_in("SigCgt"))


def _may_fail(call: Call) -> bool:
    if call.name in _ON_SOCKETS:
        link = procfs.link(f"{call.tid}/fd/{call.fd}")
        return link is None or link.startswith("socket:")  # None if the process has gone
    return call.name in _NEVER_RESTARTED


def _uses_epoll(pid: int) -> bool:
    links = islice(procfs.fd_links(pid), _MOST_DESCRIPTORS)
    return any(link == "anon_inode:[eventpoll]" for _, link in links)
