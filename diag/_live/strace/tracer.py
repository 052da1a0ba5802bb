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
from diag._live.proc import process_info, procfs
from diag._live.strace.keeper import DROPPED
from diag._live.strace.session import Session, find_strace
from diag._live.target import NAME_BYTES, Target
from diag._live.tracer import Tracer, Unavailable
from diag._model.events import Exit, Gap, Unfinished
from diag._model.records import Record
from diag._model.source import Source
from diag._readers.strace import StraceReader

# Not -y: to name a descriptor strace may touch its file, and stop the target on a dead mount.
OPTIONS = ("-f", "-q", "-ttt", "-T", "-s", "256", "-o", "/proc/self/fd/1")
PATIENCE = 20  # seconds for strace to attach
_DROPPED = DROPPED.decode()
_LEFT_AT_EXEC = re.compile(r"(\d+) +([\d.]+) (?:execve(?:at)?\(|<\.\.\. execve(?:at)? resumed>)")
_EXECUTED = re.compile(r'(\d+) +[\d.]+ execve(?:at)?\([^"]*"([^"]*)"')
_TRANSLATED = re.compile(r"= \d+ /\* (\d+) in strace's PID NS \*/")
_COMMENT = re.compile(r" /\* \d+ in strace's PID NS \*/")


def tracer_of(pid: int) -> int:
    return int(procfs.fields(f"{pid}/status").get("TracerPid", 0))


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
        _check_untraced(target)
        self._programs = target.programs()
        self._seconds, self._deadline = seconds or math.inf, math.inf
        self._reader, self._lines = StraceReader(source), count(1)
        self._sessions: list[Session] = []
        self._early: list[str] = []
        self._tids: dict[int, None] = {}  # those that have been seen and have not ended
        self._executing: dict[int, str] = {}
        self._is_dormant = target.program is not None
        self._is_ending = False
        resources.callback(self._close)

    def _needs_translation(self) -> bool:
        """In another PID namespace, a fork's result is not the id that strace gives the child."""
        if procfs.link(f"{self._target.pid}/ns/pid") in (procfs.link("self/ns/pid"), None):
            return False
        usage = subprocess.run([self._command[0], "-h"], capture_output=True, cwd="/").stdout
        return b"pidns" in usage

    def attach(self) -> None:
        # The keeper's own limit, for when diag is suspended.
        self._deadline = time.monotonic() + self._seconds + 1
        pids = [pid for pid in self._target.processes(self._follow) if not tracer_of(pid)]
        session = self._start(pids or [self._target.pid])
        give_up = time.monotonic() + PATIENCE
        while not (tracer_of(self._target.pid) or session.has_ended or time.monotonic() > give_up):
            self._early += session.lines(0.01)
        if not tracer_of(self._target.pid) and not any(line[0].isdigit() for line in self._early):
            raise _refusal(self._target, self._early)

    def _start(self, pids: list[int]) -> Session:
        self._tids.update(dict.fromkeys(pids))
        self._sessions.append(Session(self._command, pids, self._deadline - time.monotonic()))
        return self._sessions[-1]

    def take(self) -> list[Record]:
        lines, self._early = self._early, []
        for session in list(self._sessions):
            lines += session.lines()
            if session.has_ended:
                session.close()
                self._sessions.remove(session)
        return self._read(lines)

    def detach(self) -> list[Record]:
        self._is_ending, now = True, time.time()
        for session in self._sessions:
            session.end()
        lines = self._early + [line for session in self._sessions for line in session.rest()]
        records = [*self._read(lines), *self._reader.finish()]
        self._close()
        now = min(now, time.time() + self._deadline - time.monotonic())
        for call in (record.call for record in records if isinstance(record, Unfinished)):
            call.duration = max(0.0, now - (call.time or now))
        return records

    def _close(self) -> None:
        while self._sessions:
            self._sessions.pop().close()

    def follows_anything(self) -> bool:
        return bool(self._sessions)

    def processes(self) -> list[int]:
        pids = (procfs.fields(f"{tid}/status").get("Tgid") for tid in self._tids)
        return sorted({int(pid) for pid in pids if pid})

    def _read(self, lines: Iterable[str]) -> list[Record]:
        records: list[Record] = []
        for line in lines:
            if not line[0].isdigit():
                records += self._notice(line)
                continue
            if self._translates and "PID NS" in line:
                line = _COMMENT.sub("", _TRANSLATED.sub(r"= \1", line))
            if "execve" in line and (executed := _EXECUTED.match(line)):
                self._executing[int(executed[1])] = os.path.basename(executed[2])
                self._is_dormant = False
            if self._is_dormant:
                continue
            tid = int(line.partition(" ")[0])
            self._tids[tid] = None
            if line.endswith("<detached ...>") and _LEFT_AT_EXEC.match(line):
                records += self._executed(tid, line)
                continue
            found = self._reader.read(next(self._lines), line) or ()
            if found and isinstance(found[-1], Exit):
                self._tids.pop(tid, None)
                self._executing.pop(tid, None)
            records += found
        return records

    def _notice(self, line: str) -> list[Record]:
        if not line.startswith(_DROPPED):
            return []
        self.lost += int(line.removeprefix(_DROPPED))
        self._reader = StraceReader(self._source)  # its halves of calls will not be matched
        return [Gap(self._source, "lost")]

    def _executed(self, tid: int, line: str) -> list[Record]:
        """strace lets go at every exec. Take hold again if the program is part of the daemon."""
        whole = line.removesuffix("<detached ...>").rstrip() + ") = 0"
        records = list(self._reader.read(next(self._lines), whole) or ())
        program = self._executing.pop(tid, "")[:NAME_BYTES]
        belongs = tid == self._target.pid or program in self._programs
        if belongs and not self._is_ending and process_info(self._source, tid):
            self._start([tid])
            return [*records, Gap(self._source, "lost")]
        self._tids.pop(tid, None)
        text = "+++ no longer followed +++"
        return [*records, Exit(self._source, next(self._lines), tid, float(line.split()[1]), text)]


def _check_untraced(target: Target) -> None:
    if tracer := tracer_of(target.pid):
        name = procfs.read(f"{tracer}/comm").strip()
        raise Unavailable(
            f"{target.name} (pid {target.pid}) is already traced by {name} (pid {tracer}).",
            "End that tracer, or use --backend ebpf, which needs no ptrace.",
        )


def _refusal(target: Target, said: list[str]) -> Unavailable:
    whom = f"{target.name} (pid {target.pid})"
    if any("not permitted" in line for line in said):
        remedy = "Check kernel.yama.ptrace_scope; a container needs CAP_SYS_PTRACE."
        return Unavailable(
            f"No permission to trace {whom}.", "Run diag as root." if os.geteuid() else remedy
        )
    return Unavailable(f"strace could not attach to {whom}.", said[-1] if said else "")
