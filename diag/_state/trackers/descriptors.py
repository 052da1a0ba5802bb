"""Keeps each descriptor table true to the calls."""

import math
import re

from diag._model.calls import ACCEPTS, DESCRIPTOR_CALLS, DUPS, FCNTLS, OPENS, READS, WRITES, Call
from diag._model.events import Gap
from diag._model.files import is_log_path
from diag._model.snapshots import DescriptorListing
from diag._state.state import State, Tracker
from diag._state.table import LOG, Closure, Descriptor, Table
from diag._state.tasks import Task

CREATORS = (
    OPENS
    | ACCEPTS
    | {"socket", "epoll_create", "epoll_create1", "eventfd", "eventfd2", "signalfd", "signalfd4"}
    | {"timerfd_create", "inotify_init", "inotify_init1", "memfd_create", "pidfd_open"}
)
_PAIR = re.compile(r"\[(\d{1,9})(?:<.{0,200}?>)?, (\d{1,9})")


def use(call: Call, task: Task) -> Descriptor:
    """The descriptor on which `call` has just worked; of unknown origin if none was seen."""
    table = task.process.table
    descriptor = table.open.get(call.fd)
    if descriptor is None:
        descriptor = table.open[call.fd] = Descriptor(call.fd, None)
    descriptor.last = call
    return descriptor


def descriptor_of(call: Call, task: Task) -> Descriptor | None:
    """What a call that failed or is unfinished was aimed at, with the table left as it is."""
    if call.fd < 0 or call.name not in DESCRIPTOR_CALLS:
        return None
    descriptor = task.process.table.open.get(call.fd) or Descriptor(call.fd, None)
    descriptor.last = descriptor.last or call
    return descriptor


class Descriptors(Tracker):
    RUNS_FIRST = True

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._handlers = state.transfer_handlers
        state.on_success(CREATORS, self._created)
        state.on_success(("pipe", "pipe2", "socketpair"), self._created_pair)
        state.on_success(DUPS, self._duplicated)
        state.on_success(FCNTLS, self._controlled)
        state.on_success(("close",), self._closed)
        state.on_success(("close_range",), self._closed_range)
        state.on_success(READS | WRITES, self._transferred)
        state.on_success(("bind", "getsockname"), self._named)
        state.on_success(("connect", "getpeername"), self._connected)
        state.on_failure(("EINPROGRESS",), self._connected)
        state.on_success(("listen", *ACCEPTS), self._listening)
        state.on_record(DescriptorListing, self._listed)
        state.on_record(Gap, self._gap)

    def _created(self, call: Call, task: Task) -> None:
        fd, table = call.result or 0, task.process.table
        if fd in table.open:
            table.displaced[fd] = table.open[fd]
        table.open[fd] = Descriptor(fd, call)

    def _created_pair(self, call: Call, task: Task) -> None:
        if pair := _PAIR.search(call.args):
            for fd in map(int, pair.groups()):
                task.process.table.open[fd] = Descriptor(fd, call)

    def _duplicated(self, call: Call, task: Task) -> None:
        fd, table = call.result or 0, task.process.table
        if fd != call.fd:
            table.open[fd] = use(call, task).duplicate(fd, call)
            table.closed_logs.pop(fd, None)  # a redirection is deliberate

    def _controlled(self, call: Call, task: Task) -> None:
        if "F_DUPFD" in call.args:
            self._duplicated(call, task)
        elif "F_SETFD" in call.args:
            use(call, task).close_on_exec = "CLOEXEC" in call.args

    def _closed(self, call: Call, task: Task) -> None:
        fd, table = call.fd, task.process.table
        if table.displaced and self._closed_the_displaced(call, table):
            return
        descriptor = table.open.pop(fd, None) or Descriptor(fd, None, call)
        earlier = table.closed.get(fd)
        closure = table.closed[fd] = Closure(descriptor, call, earlier.call if earlier else None)
        if descriptor.role == LOG or (descriptor.opened is None and _is_log(descriptor)):
            table.closed_logs[fd] = closure

    def _closed_the_displaced(self, call: Call, table: Table) -> bool:
        """Whether it closed the earlier file: a number is free before its close has returned."""
        old, new = table.displaced.pop(call.fd, None), table.open.get(call.fd)
        if not old or not new or not new.opened or new.opened.tid == call.tid:
            return False
        if not call.began_before_return_of(new.opened):
            return False
        table.closed[call.fd] = Closure(old, call)
        return True

    def _closed_range(self, call: Call, task: Task) -> None:
        table, last = task.process.table, call.number(1)
        end = math.inf if last is None or last < 0 else last  # ~0U or -1
        for fd in [fd for fd in table.open if call.fd <= fd <= end]:
            if "CLOEXEC" in call.args:
                table.open[fd].close_on_exec = True
            else:
                table.closed[fd] = Closure(table.open.pop(fd), call)

    def _transferred(self, call: Call, task: Task) -> None:
        descriptor = task.process.table.open.get(call.fd) or use(call, task)
        descriptor.last = call
        if descriptor.role is not None:
            for handler in self._handlers.get(descriptor.role, ()):
                handler(call, task, descriptor)

    def _named(self, call: Call, task: Task) -> None:
        file, address = use(call, task).known, call.address
        file.kind = "socket"
        if address and address.port != 0:
            file.local = address

    def _connected(self, call: Call, task: Task) -> None:
        file = use(call, task).known
        file.kind, file.peer = "socket", call.address

    def _listening(self, call: Call, task: Task) -> None:
        file = use(call, task).known
        file.kind, file.state = "socket", "LISTEN"

    def _listed(self, listing: DescriptorListing) -> None:
        """A live listing is the truth about what the calls have not shown."""
        if not listing.source.live or listing.pid is None:
            return
        task = self.state.trace_of(listing.source).tasks.get(listing.pid)
        if task is None:
            return
        table = task.process.table
        if listing.complete:
            present = {row.fd for row in listing.rows}
            table.open = {fd: d for fd, d in table.open.items() if fd in present or not d.listed}
        for row in listing.rows:
            held = table.open.get(row.fd)
            if held and held.opened:
                continue
            descriptor = table.open[row.fd] = Descriptor(row.fd, None, listed=row)
            if held and (not held.listed or held.listed.file.inode == row.file.inode):
                descriptor.role, descriptor.last = held.role, held.last

    def _gap(self, gap: Gap) -> None:
        for process in self.state.trace_of(gap.source).processes:
            process.table.after_gap(closes_are_seen=gap.reason == "sampling")


def _is_log(descriptor: Descriptor) -> bool:
    if descriptor.fd in (1, 2):
        return True
    file = descriptor.file
    return file.kind == "file" and file.mode != "r" and is_log_path(file.path)
