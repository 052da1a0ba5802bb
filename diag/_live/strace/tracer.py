"""Follows the target with `strace -p`, and reads its lines as they come."""

import math
import os
import re
import subprocess
import time
from collections.abc import Iterable
from contextlib import ExitStack
from itertools import count

from diag._live.options import Follow
from diag._live.proc import procfs
from diag._live.strace.interruptions import Interruptions
from diag._live.strace.keeper import DROPPED
from diag._live.strace.session import Session, find_strace
from diag._live.target import NAME_BYTES, Target
from diag._live.tracer import Tracer, Unavailable
from diag._model.events import Exit, Gap, Unfinished
from diag._model.records import Record
from diag._model.source import Source
from diag._readers.strace import StraceReader

# Not -y: to name a descriptor strace may touch its file, and stop the target on a dead mount.
OPTIONS = ("-f", "-ttt", "-T", "-s", "256", "-o", "/proc/self/fd/1")
ATTACH_TIMEOUT = 20  # seconds for strace to attach
OVERTIME = 2  # seconds past the duration at which the keeper ends strace, if diag is suspended
CLOCK_SLACK = 0.05  # seconds by which a start time and strace's time may disagree
_DROPPED = DROPPED.decode()
_EXEC = re.compile(
    r'(\d+ +[\d.]+) (execve(?:at)?)\([^"]*"([^"]*)".* <(?:unfinished|detached) \.\.\.>$'
)
_DETACHED = re.compile(r"Process (\d+) detached")
_TRANSLATED = re.compile(r"= \d+ /\* (\d+) in strace's PID NS \*/")
_COMMENT = re.compile(r" /\* \d+ in strace's PID NS \*/")


def tracer_of(pid: int) -> int:
    return procfs.status_number(pid, "TracerPid")


class StraceTracer(Tracer):
    name = "strace"

    def __init__(
        self,
        source: Source,
        target: Target,
        follow: Follow,
        resources: ExitStack,
        seconds: float | None = None,
    ) -> None:
        self._source, self._target, self._follow = source, target, follow
        self._command = [find_strace(), *OPTIONS]
        if follow is Follow.DAEMON:
            self._command += ["-b", "execve"]
        self._translates = self._needs_translation()
        if self._translates:
            self._command.append("--pidns-translation")
        if other := tracer_of(target.pid):
            name = procfs.name(other)
            raise Unavailable(
                f"{target.name} (pid {target.pid}) is already traced by {name} (pid {other}).",
                "End that tracer, or use --backend ebpf, which needs no ptrace.",
            )
        self._programs = target.programs()
        self._seconds, self._deadline = seconds or math.inf, math.inf
        self._reader, self._lines = StraceReader(source), count(1)
        self._interruptions = Interruptions(source, target)
        self._sessions: list[Session] = []
        self._early: list[str] = []  # lines that came while it was attaching
        self._tids: set[int] = set()  # those that have been seen and have not ended
        self._executing: dict[int, re.Match[str]] = {}  # execs that have not returned
        # Until its exec, a command is a copy of diag.
        self._is_dormant = target.program is not None
        self._is_ending = False
        resources.callback(self._close)

    def _needs_translation(self) -> bool:
        """True if forks return another PID namespace's ids, and this strace can translate them."""
        if procfs.link(f"{self._target.pid}/ns/pid") in (procfs.link("self/ns/pid"), None):
            return False
        usage = subprocess.run([self._command[0], "-h"], capture_output=True, cwd="/").stdout
        return b"pidns" in usage

    def attach(self) -> None:
        self._deadline = time.monotonic() + self._seconds + OVERTIME
        pids = self._target.processes(self._follow)
        session = self._start(pids)
        give_up = time.monotonic() + ATTACH_TIMEOUT
        # It says one thing of each process, whether it could attach or not.
        while len(notices := [line for line in self._early if not line[0].isdigit()]) < len(pids):
            if session.has_ended or time.monotonic() > give_up:
                break
            self._early += session.lines(0.1)
        if not any(f"Process {self._target.pid} attached" in line for line in notices):
            raise _refusal(self._target, notices)

    def _start(self, pids: list[int]) -> Session:
        self._tids.update(pids)
        for pid in reversed(pids):  # the target last, so that what is seen of it is freshest
            self._interruptions.before_attaching(pid)
        command = [*self._command, *(f"-p{pid}" for pid in pids)]
        self._sessions.append(Session(command, self._deadline - time.monotonic()))
        return self._sessions[-1]

    def take(self) -> list[Record]:
        lines, self._early = self._early, []
        for session in list(self._sessions):
            lines += session.lines()
            if session.has_ended:
                session.close()
                self._sessions.remove(session)
        self.is_behind = any(session.has_more for session in self._sessions)
        records = self._read(lines)
        return [*records, *self._interruptions.in_trace(records)]

    def detach(self) -> list[Record]:
        self._is_ending, now = True, time.time()
        for session in self._sessions:
            session.end()
        lines = self._early + [line for session in self._sessions for line in session.rest()]
        records = [*self._read(lines), *self._reader.finish()]
        self._close()
        # If diag was suspended, the keeper ended strace at the deadline.
        now = min(now, time.time() + self._deadline - time.monotonic())
        unfinished = [record.call for record in records if isinstance(record, Unfinished)]
        for call in unfinished:
            call.duration = max(0.0, now - (call.time or now))
        remarks = [*self._interruptions.in_trace(records)]
        remarks += self._interruptions.after_detaching(c for c in unfinished if c.tid in self._tids)
        return [*records, *remarks]

    def _close(self) -> None:
        while self._sessions:
            self._sessions.pop().close()

    def follows_anything(self) -> bool:
        return bool(self._sessions)

    def processes(self) -> list[int]:
        return sorted({procfs.status_number(tid, "Tgid") or tid for tid in self._tids})

    def _read(self, lines: Iterable[str]) -> list[Record]:
        records: list[Record] = []
        for line in lines:
            if not line[0].isdigit():
                records += self._notice(line)
                continue
            if self._translates and "PID NS" in line:
                line = _COMMENT.sub("", _TRANSLATED.sub(r"= \1", line))
            self._is_dormant = self._is_dormant and "execve" not in line
            if self._is_dormant:
                continue
            tid = int(line.partition(" ")[0])
            self._tids.add(tid)
            self._executing.pop(tid, None)
            if "execve" in line and (begun := _EXEC.match(line)):
                self._executing[tid] = begun
                if line.endswith("<detached ...>") and not self._is_ending:
                    self._reader.read(next(self._lines), line.replace("<detached", "<unfinished"))
                    records += self._executed(tid)
                    continue
            records += self._reader.read(next(self._lines), line) or ()
            if line.endswith("+++"):
                self._tids.discard(tid)
        return records

    def _notice(self, line: str) -> list[Record]:
        if line.startswith(_DROPPED):
            self.lost += int(line.removeprefix(_DROPPED))
            records = [*self._reader.finish(), Gap(self._source, "lost")]
            self._reader = StraceReader(self._source)  # its halves of calls will not be matched
            return [record for record in records if not isinstance(record, Unfinished)]
        detached = _DETACHED.search(line)
        if detached and int(detached[1]) in self._executing and not self._is_ending:
            return self._executed(int(detached[1]))
        return []

    def _executed(self, tid: int) -> list[Record]:
        """The exec's records. strace lets go at each, so attach again if it is the daemon's."""
        leader, name, path = self._executing.pop(tid).groups()
        ending = f"{leader} <... {name} resumed>) = 0"
        records = list(self._reader.read(next(self._lines), ending) or ())
        belongs = tid == self._target.pid or os.path.basename(path)[:NAME_BYTES] in self._programs
        moment, text = float(leader.split()[1]), "+++ no longer followed +++"
        # It may have gone, and a later process have its id.
        if belongs and (stat := procfs.stat(tid)) and stat.start_time <= moment + CLOCK_SLACK:
            self._start([tid])
            return [*records, Gap(self._source, "lost")]
        self._tids.discard(tid)
        return [*records, Exit(self._source, next(self._lines), tid, moment, text)]


def _refusal(target: Target, said: list[str]) -> Unavailable:
    whom = f"{target.name} (pid {target.pid})"
    if any("not permitted" in line for line in said):
        remedy = "Check kernel.yama.ptrace_scope; a container needs CAP_SYS_PTRACE."
        return Unavailable(
            f"No permission to trace {whom}.", "Run diag as root." if os.geteuid() else remedy
        )
    return Unavailable(f"strace could not attach to {whom}.", said[-1] if said else "")
