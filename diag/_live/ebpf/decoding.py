"""Turns the probe's events into records."""

import struct
import time
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any, NamedTuple

from diag._live.deferring import WATCHED, Deferred
from diag._live.ebpf import protocol
from diag._live.ebpf.kernel import kernel_time
from diag._live.ebpf.namespaces import Ids
from diag._live.ebpf.protocol import HEAD, Event, Left
from diag._live.proc import procfs
from diag._live.stacks import Stacks
from diag._live.syscalls import Syscall, syscall_named
from diag._live.syscalls.architecture import Architecture
from diag._live.syscalls.arguments import Raw
from diag._live.syscalls.constants import IGNORED_BY_DEFAULT, NAMES, SPELL, signal_name
from diag._model.calls import Call, Frame
from diag._model.events import STOPPING_SIGNALS, Exit, Forking, Gap, Remark, Signal
from diag._model.records import Record
from diag._model.snapshots import ProcessInfo
from diag._model.source import Source

_CLONE_THREAD = 0x10000
_KIND_AT = 32  # in an event
_WHOSE = struct.Struct("=24xIIHH4xI")  # of HEAD: tid, pid, kind, number, gap
_MOST_REMEMBERED = 4 * protocol.MOST_TASKS  # exits may be lost
_BIRTH_WAIT = 200_000_000  # nanoseconds for which a fork holds later events back


class Head(NamedTuple):
    time: int
    began: int
    result: int
    tid: int
    pid: int
    kind: int
    number: int
    args: Sequence[int]


class Ending(NamedTuple):
    status: int | None = None
    signal: str | None = None


class Decoder:
    def __init__(
        self, source: Source, root: int, architecture: Architecture, ids: Ids, stacks: Stacks | None
    ) -> None:
        self.source, self.calls, self._root = source, 0, root
        self.process_of: dict[int, int] = {}  # the tasks that the state knows of
        self._architecture, self._ids, self._stacks = architecture, ids, stacks
        self._syscalls = {n: syscall_named(name) for n, name in architecture.names.items()}
        self.lines, self.defers = count(1), False
        self._epoch = 0.0
        self.held: list[bytes] = []
        self._children: dict[int, int] = {}  # by the time of their fork
        self._frames: dict[int, tuple[Frame, ...]] = {}  # for each thread's next call
        self._endings: dict[int, Ending] = {}  # by thread, or negated by process

    def decode(self, events: list[bytes], *, last: bool = False) -> list[Record]:
        """The events' records. This loop runs for every recorded call: keep it flat."""
        self._epoch = epoch = time.time() - kernel_time() / 1e9
        records: list[Any] = []
        source, process_of, frames, call = self.source, self.process_of, self._frames, self._plain
        for event in self._with_children_known(events, last):
            tid, pid, kind, number, gap = _WHOSE.unpack_from(event)
            if gap:
                records.append(Gap(source, "lost" if gap == protocol.Gap.LOST else "sampling"))
            if self._ids.differ:
                tid, pid = self._translated(tid, pid, kind)
            if process_of.get(tid) != pid:
                records += self._unknown_task(tid, pid)
            if kind:
                now, began, result, _, _, _, _, _, _, _, *args = HEAD.unpack_from(event)
                head = Head(now, began, result, tid, pid, kind, number, args)
                records += self._other(head, event)
            elif syscall := self._syscalls.get(number):
                parts = syscall, event, next(self.lines), tid, epoch, frames.pop(tid, ())
                is_deferred = self.defers and syscall.name not in WATCHED
                records.append(Deferred(tid, call, parts) if is_deferred else call(*parts))
                self.calls += 1
        self._bound_memory()
        return records

    def _plain(
        self,
        syscall: Syscall,
        event: bytes,
        line: int,
        tid: int,
        epoch: float,
        stack: tuple[Frame, ...],
    ) -> Call:
        """The call of an event. It looks at nothing that may have changed since."""
        now, began, result, _, _, _, _, first, second, _, *args = HEAD.unpack_from(event)
        middle = HEAD.size + first
        raw = Raw(args, result, (event[HEAD.size : middle], event[middle : middle + second]))
        call = syscall.call(self.source, line, tid, epoch + began / 1e9, raw, (now - began) / 1e9)
        call.stack = stack
        return call

    def _with_children_known(self, events: list[bytes], last: bool) -> list[bytes]:
        """The events up to the first recent fork whose child has not yet run."""
        events, forks = self.held + events, []
        for index, event in [pair for pair in enumerate(events) if pair[1][_KIND_AT]]:
            if event[_KIND_AT] == Event.FORK:
                forks.append((index, HEAD.unpack_from(event)[0]))
            elif event[_KIND_AT] == Event.BORN:
                _, forked, _, tid, pid, *_ = HEAD.unpack_from(event)
                self._children[forked] = self._ids.ours(tid, pid)
        recent = kernel_time() - _BIRTH_WAIT
        waiting = (index for index, at in forks if at not in self._children and at > recent)
        ready = len(events) if last else next(waiting, len(events))
        self.held = events[ready:]
        return events[:ready]

    def _translated(self, tid: int, pid: int, kind: int) -> tuple[int, int]:
        ours = self._ids.ours(tid, pid), self._ids.ours(pid, pid)
        if kind in (Event.EXIT, Event.LEFT):
            self._ids.forget(tid)
        return ours

    def _unknown_task(self, tid: int, pid: int) -> list[Record]:
        """What the state must be told of a task whose fork was not recorded."""
        if tid == pid:
            self._endings.pop(-pid, None)  # of an earlier process with this id
        self.process_of[tid] = pid
        if pid == self._root:  # which is what the state assumes
            return []
        stat = procfs.stat(pid)
        name, parent = (stat.name, stat.parent) if stat else (None, None)
        text, tids = f"{pid} ({name}) has thread {tid}", tuple({pid, tid})
        return [
            ProcessInfo(
                source=self.source, line=0, text=text, pid=pid, name=name, parent=parent, tids=tids
            )
        ]

    def _other(self, head: Head, event: bytes) -> Iterator[Record]:
        match head.kind:
            case Event.STACK if self._stacks:
                end = HEAD.size + 8 * self._architecture.words
                unwound = self._stacks.unwind(head.pid, event[HEAD.size : end], event[end:])
                self._frames[head.tid] = unwound
            case Event.FORK:
                yield from self._forked(head)
            case Event.BORN:
                self._children.pop(head.began, None)
            case Event.ENDING:
                yield self._ending(head)
            case Event.SIGNAL:
                yield from self._signalled(head)
            case Event.EXIT:
                yield self._exited(head)
            case Event.LEFT:
                if head.result == Left.FOR_32_BIT:
                    yield Remark("A 32-bit program was not followed; --backend strace can do it.")
                yield self._gone(head, "+++ no longer followed +++", Ending())

    def _call(self, head: Head, syscall: Syscall, raw: Raw, duration: float | None) -> Call:
        began = self._epoch + head.began / 1e9
        return syscall.call(self.source, next(self.lines), head.tid, began, raw, duration)

    def _forked(self, head: Head) -> Iterator[Record]:
        """The fork's call, placed where the child was made, as that is when it got its table."""
        child, flags = self._children.get(head.time), head.args[0]
        if child is None:
            return
        self.process_of[child] = head.pid if flags & _CLONE_THREAD else child
        self._endings.pop(-child, None)
        self.calls += 1
        raw = Raw(head.args, child, (flags.to_bytes(8, "little"), b""))
        call = self._call(head, self._syscalls[head.number], raw, (head.time - head.began) / 1e9)
        yield Forking(call)
        yield call

    def _ending(self, head: Head) -> Call:
        call = self._call(head, self._syscalls[head.number], Raw(head.args, None, (b"", b"")), None)
        call.outcome = "?"
        whose = -head.pid if call.name == "exit_group" else head.tid
        self._endings.setdefault(whose, Ending(status=head.args[0] & 0xFF))
        return call

    def _signalled(self, head: Head) -> Iterator[Record]:
        name, is_handled = signal_name(head.number), head.result != 0
        info = _signal_info(name, head.args, self._architecture)
        if not is_handled and name not in STOPPING_SIGNALS | IGNORED_BY_DEFAULT:
            if -head.pid in self._endings:  # it is only being told that its process ends
                return
            self._endings[-head.pid] = Ending(signal=name)
        text = f"--- {name} {{{', '.join(map('='.join, info.items()))}}} ---"
        where = (self.source, next(self.lines), head.tid, self._epoch + head.time / 1e9)
        yield Signal(*where, text, name, info)
        if not is_handled and name in STOPPING_SIGNALS:
            yield Signal(*where, f"--- stopped by {name} ---", name, stopped=True)

    def _exited(self, head: Head) -> Exit:
        ending = self._endings.pop(head.tid, None) or self._endings.get(-head.pid, Ending())
        if ending.signal:
            return self._gone(head, f"+++ killed by {ending.signal} +++", ending)
        status = "" if ending.status is None else f" with {ending.status}"
        return self._gone(head, f"+++ exited{status} +++", ending)

    def _gone(self, head: Head, text: str, ending: Ending) -> Exit:
        self.process_of.pop(head.tid, None)
        moment = self._epoch + head.time / 1e9
        return Exit(self.source, next(self.lines), head.tid, moment, text, *ending)

    def _bound_memory(self) -> None:
        for remembered in (self.process_of, self._endings, self._children, self._frames):
            if len(remembered) > _MOST_REMEMBERED:
                for old in list(remembered)[: _MOST_REMEMBERED // 2]:
                    del remembered[old]


def _signal_info(name: str, words: Sequence[int], architecture: Architecture) -> dict[str, str]:
    """strace's fields, from the first four words of a siginfo: zeros if the kernel sent none."""
    number, code, pid, uid, status = struct.unpack("=i4xi4xiIi4x", struct.pack("=4Q", *words[:4]))
    if not number:
        return {"si_signo": name}
    raised = NAMES.get(name, {}).get(code)
    info = {"si_signo": name, "si_code": raised or SPELL["signal_sender"](code)}
    sender = {"si_pid": str(pid), "si_uid": str(uid)}
    if not raised:
        return info | sender if info["si_code"] in ("SI_USER", "SI_TKILL", "SI_QUEUE") else info
    if name == "SIGCHLD":
        spelled = str(status) if raised == "CLD_EXITED" else signal_name(status)
        return info | sender | {"si_status": spelled}
    if name == "SIGSYS":
        return info | {"si_syscall": f"__NR_{architecture.names.get(status, status)}"}
    return info | {"si_addr": hex(words[2]) if words[2] else "NULL"}
