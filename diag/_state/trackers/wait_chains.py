"""What each thread was last seen doing, and who it was waiting for."""

from diag._model.calls import ACCEPTS, FUTEXES, MULTIPLEXERS, SLEEPS
from diag._model.snapshots import ProcessInfo, SocketRow, ThreadInfo, WaitLink
from diag._state.state import State, Tracker
from diag._state.tally import Bounded

LONGEST_CHAIN = 6
ASLEEP = 1  # seconds from which an uninterruptible wait is no passing one
_STATES = {
    "T": "is stopped",
    "t": "is stopped by a debugger",
    "Z": "has exited",
    "R": "is running",
}
_VERBS = {
    "mutex": "held by",
    "lock": "held by",
    "pipe": "shared with",
    "slow-pipe": "that is slowly read by",
    "socket": "shared with",
}


class WaitChains(Tracker):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._processes: Bounded[int | None, ProcessInfo] = Bounded(20_000)
        self._threads: Bounded[int, ThreadInfo] = Bounded(20_000)
        self._links: Bounded[int, WaitLink] = Bounded(20_000)
        self._anonymous: Bounded[ThreadInfo, None] = Bounded()  # a pasted stack names no thread
        self._sockets: Bounded[object, SocketRow] = Bounded(100_000)
        state.on_record(ProcessInfo, self._described)
        state.on_record(ThreadInfo, self._seen)
        state.on_record(WaitLink, lambda link: self._links.__setitem__(link.tid, link))
        state.on_record(SocketRow, self._connected)

    def process(self, pid: int | None) -> ProcessInfo | None:
        return self._processes.get(pid)

    def thread(self, tid: int | None) -> ThreadInfo | None:
        return self._threads.get(tid or 0)

    def link(self, tid: int | None) -> WaitLink | None:
        return self._links.get(tid or 0)

    @property
    def threads(self) -> list[ThreadInfo]:
        return [*self._threads.values(), *self._anonymous]

    def name(self, pid: int | None) -> str:
        info = self.process(pid)
        if not info or not info.name:
            return f"pid {pid}"
        owner = f", user {info.user}" if info.user not in (None, "root") else ""
        return f"{info.name} (pid {pid}{owner})"

    def peer_of(self, pid: int, fd: int) -> int | None:
        """The local process at the other end of a socket."""
        near = self._sockets.get((pid, fd))
        if near is None:
            return None
        by_inode = near.peer_inode and self._sockets.get(near.peer_inode)
        far = by_inode or self._sockets.get((near.file.peer, near.file.local))
        return far.pid if far else None

    def cannot_run(self, pid: int | None) -> bool:
        """Whether the process was stopped or frozen when it was last seen."""
        info, thread = self.process(pid), self.thread(pid)
        is_held = thread and thread.state == "t" and thread.asleep_seconds
        return bool(is_held or (info and (info.state == "T" or info.freezer)))

    def uninterruptible_wait(self, pid: int) -> str:
        """A sentence if one of the process's threads is stuck in such a wait."""
        own = [thread for thread in self._threads.values() if thread.pid == pid]
        for thread in own:
            if thread.state == "D" and (thread.asleep_seconds or 0) >= ASLEEP:
                place = f" in {thread.wchan}" if thread.wchan else ""
                return f"Thread {thread.tid} has not left an uninterruptible wait{place}."
        return ""

    def doing(self, pid: int, tid: int | None = None, seen: tuple[int, ...] = ()) -> str:
        """What a process is doing, to the end of its wait, as in "is stopped"; "" if unknown."""
        tid = tid or next((each.tid for each in self._links.values() if each.pid == pid), pid)
        link, thread = self.link(tid), self.thread(tid) or self.process(pid)
        if link is None or (thread and thread.state in ("T", "t")):
            return _activity(thread) if thread else ""
        if link.holder is None:
            return f"is waiting for {link.on}"
        other = f"thread {link.holder_tid}" if link.holder == pid else self.name(link.holder)
        awaited = f"{link.on} {_VERBS[link.kind]} {other}" if link.kind in _VERBS else None
        words = f"is waiting for {awaited or f'{other} to end'}"
        seen = (*seen, tid)
        if (link.holder_tid or link.holder) in seen:
            return f"{words}, so that none of them can go on"
        if len(seen) >= LONGEST_CHAIN:
            return words
        rest = self.doing(link.holder, link.holder_tid, seen)
        return f"{words}, which {rest}" if rest else words

    def _described(self, info: ProcessInfo) -> None:
        earlier = self._processes.get(info.pid)
        if earlier and info.tids:
            for tid in set(earlier.tids) - set(info.tids):
                self._threads.pop(tid, None)
                self._links.pop(tid, None)
        self._processes[info.pid] = info

    def _seen(self, thread: ThreadInfo) -> None:
        earlier = self._threads.get(thread.tid or 0)
        if thread.tid is None or (earlier and not thread.source.live):
            self._anonymous[thread] = None
        else:
            self._threads[thread.tid] = thread
            self._links.pop(thread.tid, None)

    def _connected(self, row: SocketRow) -> None:
        file = row.file
        ends = (file.local, file.peer) if file.protocol != "unix" and file.peer else None
        for key in filter(None, ((row.pid, row.fd), file.inode, ends)):
            self._sockets[key] = row


def _activity(seen: ThreadInfo | ProcessInfo) -> str:
    call = seen.call if isinstance(seen, ThreadInfo) else None
    if seen.state in _STATES:
        return _STATES[seen.state]
    if call is None:
        return "is in an uninterruptible wait" if seen.state == "D" else ""
    target = f" on {call.path}" if call.path else ""
    if seen.state == "D":
        return f"is in an uninterruptible wait in {call.name}{target}"
    if call.name in SLEEPS or call.name == "restart_syscall":
        return "is sleeping"
    if call.name in MULTIPLEXERS:
        return "is waiting for events" if call.fd else "is sleeping"
    if call.name in ACCEPTS:
        return "is waiting for a connection"
    if call.name in FUTEXES:
        return "is waiting for another thread"
    return f"is blocked in {call.name}{target}"
