"""Tells the probe what to follow, and reads what it has counted and recorded."""

import os
import struct
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

from diag._live import stacks
from diag._live.deferring import Deferred
from diag._live.ebpf import kernel, protocol
from diag._live.ebpf.decoding import Decoder
from diag._live.ebpf.permission import check_permission
from diag._live.ebpf.session import Session
from diag._live.party import Party
from diag._live.proc import procfs
from diag._live.proc.tasks import blocked_call
from diag._live.proc.timeouts import collect_with_timeout
from diag._live.syscalls.architecture import native
from diag._live.target import NAME_BYTES, Target
from diag._live.tracer import Tracer, Unavailable
from diag._model.calls import Call
from diag._model.events import CallTotal, Exit, Remark, Unfinished
from diag._model.records import Record
from diag._model.snapshots import DescriptorListing, ProcessInfo
from diag._model.source import Source

_BLOCKED_FROM = 10_000_000  # nanoseconds
_MOST_SEEDINGS = 3
_INTRODUCING_TIMEOUT, _BLOCKED_TIMEOUT = 1, 2  # seconds to read every thread's `syscall` file
_COUNT_WORDS = 3  # calls, errors, nanoseconds


class EbpfTracer(Tracer):
    name = "ebpf"

    def __init__(self, source: Source, target: Target, party: Party, resources: ExitStack) -> None:
        if not (architecture := native()):
            raise Unavailable(f"The probe has no tables for {os.uname().machine}.", "Use strace.")
        check_permission()
        if target.is_32_bit:
            raise Unavailable(
                f"{target.name} is a 32-bit program, which the probe does not decode.",
                "Use --backend strace.",
            )
        self._source, self._target, self._follow = source, target, party.follow
        self._session = party.shared(partial(Session, architecture, party.targets, party.follow))
        self._daemon = party.targets.index(target)
        self._ids, self._maps = self._session.ids, self._session.maps
        self.loader, self.detail = self._session.loader, self._session.detail
        # Started after the compiler, with which it would compete on a busy host.
        unwinder = (
            resources.enter_context(stacks.Stacks(target.pid)) if stacks.available() else None
        )
        self._decoder = Decoder(source, target.pid, architecture, self._ids, unwinder)
        self._seeds: set[int] = set()

    def attach(self) -> None:
        for program in self._target.programs():
            is_script = program in self._target.scripts
            self._maps["programs"].put(program.encode()[:NAME_BYTES], bytes([is_script]))
        self._session.attach(self._daemon)
        # A task that is not yet followed may make another, so look until there is none new.
        for _ in range(_MOST_SEEDINGS):
            if not self._seed():
                break

    def _seed(self) -> bool:
        """Ask the probe to adopt the threads that exist. True if any was new."""
        family, root = self._target.family(self._follow), self._ids.for_probe(self._target.pid)
        fresh = [
            (pid, tid, self._ids.for_probe(tid))
            for pid in family
            for tid in procfs.numbers(f"{pid}/task")
            if tid not in self._seeds
        ]
        for pid, tid, seed in fresh:
            self._seeds.add(tid)
            self._maps["seeds"].put(seed, protocol.LINEAGE.pack(self._daemon, root, family[pid]))
            if not procfs.thread_lives(pid, tid):
                self._maps["seeds"].remove(seed)  # or whoever next gets its id would be followed
        collect_with_timeout(self._introduce(fresh), _INTRODUCING_TIMEOUT)
        self._session.set(introduced_tid=0)
        return bool(fresh)

    def _introduce(self, threads: list[tuple[int, int, int]]) -> Iterator[None]:
        """Read each thread's `syscall` file, which shows it to the probe's on_sched_wait_task."""
        for pid, tid, seed in threads:
            ids = {"introduced_tid": seed, "introduced_pid": self._ids.for_probe(pid)}
            self._session.set(own_tid=threading.get_native_id(), **ids)
            procfs.read(f"{pid}/task/{tid}/syscall")
            yield

    def defer(self) -> None:
        self._decoder.defers = True

    def take(self) -> list[Record]:
        records = self._decoder.decode(self._session.take(self._daemon))
        self.is_behind = bool(self._decoder.held)
        return records

    def detach(self) -> list[Record]:
        blocked = self.blocked()
        records = self._decoder.decode(self._session.detach(self._daemon), last=True)
        resumed = {record.tid for record in records if isinstance(record, Call | Deferred | Exit)}
        return records + [each for each in blocked if each.call.tid not in resumed]

    def follows_anything(self) -> bool:
        return not (self._maps["tasks"].is_empty and self._maps["seeds"].is_empty)

    def processes(self) -> list[int]:
        return sorted({pid for _, _, pid in self._tasks()})

    def _tasks(self) -> Iterator[tuple[int, int, int]]:
        """For each followed thread: when its call began, its tid and its pid."""
        tasks = self._maps["tasks"]
        for task in filter(None, map(tasks.get, set(tasks))):
            began, tid, pid, daemon = protocol.TASK.unpack_from(task)
            if tid and daemon == self._daemon:
                yield began, self._ids.ours(tid, pid), self._ids.ours(pid, pid)

    def blocked(self) -> list[Unfinished]:
        return collect_with_timeout(self._blocked(), _BLOCKED_TIMEOUT)

    def _blocked(self) -> Iterator[Unfinished]:
        for began, tid, pid in list(self._tasks()):
            lasted = kernel.kernel_time() - began
            if not began or lasted < _BLOCKED_FROM:
                continue
            registers, read = procfs.read(f"{pid}/task/{tid}/syscall"), partial(procfs.memory, tid)
            if call := blocked_call(self._source, tid, registers, read, is_64_bit=True):
                call.time, call.duration = time.time() - lasted / 1e9, lasted / 1e9
                call.line = next(self._decoder.lines)
                yield Unfinished(call)

    def learn(self, snapshots: list[Record]) -> None:
        for each in snapshots:
            if isinstance(each, ProcessInfo):
                self._decoder.process_of.update(dict.fromkeys(each.tids, each.pid))
            elif isinstance(each, DescriptorListing):
                self._watch_for_closes(each)

    def _watch_for_closes(self, listing: DescriptorListing) -> None:
        pid = self._ids.for_probe(listing.pid or 0)
        for row in listing.rows:
            since_ever = struct.pack("=Q", row.file.kind == "file" and row.file.mode != "r")
            self._maps["known"].put(
                protocol.DESCRIPTOR.pack(pid, row.fd), since_ever, replace=False
            )

    def totals(self) -> list[Record]:
        totals, shared = list(self._call_totals()), self._session.shared(self._daemon)
        self.lost = shared.lost
        # Calls that are still in the buffer look sampled out, until the next time.
        if shared.sampled:
            all_calls = sum(total.calls for total in totals)
            self.sampled_out = max(0, all_calls - self._decoder.calls - self.lost)
        if shared.unfollowed:
            return [*totals, Remark(f"Only {protocol.MOST_TASKS:,} threads were followed.")]
        return [*totals]

    def _call_totals(self) -> Iterator[CallTotal]:
        """One for each call that has been made, summed over the CPUs."""
        words = memoryview(self._maps["counts"].get(self._daemon) or b"").cast("Q")
        stride = _COUNT_WORDS * protocol.MOST_NUMBERS
        for number, name in self._session.architecture.names.items():
            first = _COUNT_WORDS * number
            if calls := sum(words[first::stride]):
                errors, nanoseconds = (sum(words[first + n :: stride]) for n in (1, 2))
                text = f"{name}: {calls:,} calls, {errors:,} errors"
                figures = calls, errors, nanoseconds / 1e9
                yield CallTotal(self._source, 0, text, name, *figures, exact=True, time=time.time())
