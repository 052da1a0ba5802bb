"""Finds the process that is meant, and what belongs to it."""

import os
import shlex
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property

import psutil

from diag._daemons import profile_named
from diag._live.options import Follow
from diag._live.proc import procfs
from diag._live.proc.configuration import script_names
from diag._live.proc.processes import UNREADABLE, command_line
from diag._live.proc.timeouts import collect_with_timeout
from diag._model.errors import DiagError, NoSuchProcess

NAME_BYTES = 15  # of a program's name that the kernel keeps
SEARCH_TIMEOUT = 2  # seconds to read every command line
_CLOSE_MATCH = 0.75  # how alike two names must be for one to be suggested
_MOST_LISTED = 12
MOST_SCRIPTS = 48  # the probe has room for 64 programs of a daemon
START_IT = "For a daemon that dies at start-up, put its command line after `diag run --`."


@dataclass(frozen=True)
class Target:
    process: psutil.Process
    name: str
    program: str | None = None  # what it is about to execute, if diag started it
    apart: frozenset[int] = frozenset()  # processes below it that are traced in their own right

    @property
    def pid(self) -> int:
        return self.process.pid

    def is_running(self) -> bool:
        """False once it has begun to exit, and for a later process with its id."""
        return not procfs.has_ended(self.pid) and self.process.is_running()

    def programs(self) -> set[str]:
        """The names, as the kernel cuts them, of the programs that are part of the daemon."""
        profile = profile_named(self.name)
        # A daemon may execute itself as /proc/self/exe.
        names = {self.name, _executable(self.pid), "exe", *(profile.programs if profile else ())}
        return {name[:NAME_BYTES] for name in names if name} | self.scripts

    @cached_property
    def scripts(self) -> set[str]:
        """The names of the site's scripts that it runs, cut in the same way."""
        return {name[:NAME_BYTES] for name in script_names(self.pid, self.name)[:MOST_SCRIPTS]}

    def processes(self, follow: Follow) -> list[int]:
        """It, and those of its present descendants that are to be followed."""
        return list(self.family(follow))

    def family(self, follow: Follow) -> dict[int, bool]:
        """The same, each with whether it is a site's script or one of its commands."""
        children, programs = defaultdict(list), self.programs()
        for pid, stat in other_processes().items():
            children[stat.parent].append(pid)
        in_script = {self.pid: False}
        found = [self.pid]
        for parent in found:
            for pid in (child for child in children[parent] if child not in self.apart):
                names = {procfs.name(pid), _executable(pid)[:NAME_BYTES]}
                if follow is Follow.ALL or in_script[parent] or names & programs:
                    in_script[pid] = in_script[parent] or bool(names & self.scripts)
                    found.append(pid)
        return in_script

    @property
    def is_32_bit(self) -> bool:
        if self.program:
            with suppress(OSError), open(self.program, "rb") as file:
                return file.read(5) == b"\x7fELF\x01"
            return False
        # Not from its executable, which may be on a dead mount.
        with suppress(OSError), open(f"/proc/{self.pid}/auxv", "rb") as file:
            return any(file.read(8)[4:])  # the first entry's type fills eight bytes or four
        return False


def find_target(wanted: str | int) -> Target:
    """The process with this PID or name. A daemon and its own workers count as one."""
    wanted = str(wanted)
    if not (wanted.isascii() and wanted.isdigit()):
        pid = _named(wanted)
    elif not (pid := procfs.status_number(int(wanted), "Tgid")):
        raise NoSuchProcess(f"There is no process {wanted}.", "Give the daemon's name instead.")
    with suppress(*UNREADABLE):
        process, stat = psutil.Process(pid), procfs.stat(pid)
        if stat and not procfs.has_ended(pid):
            if stat.flags & procfs.KERNEL_THREAD:
                message = f"{stat.name} (pid {pid}) is a kernel thread."
                raise DiagError(message, "Name a daemon instead.")
            if pid == os.getpid():
                raise DiagError("diag cannot attach to itself.", "Name another process.")
            executable = _executable(pid)
            was_cut = len(stat.name) == NAME_BYTES and executable.startswith(stat.name)
            return Target(process, executable if was_cut else stat.name)
    raise NoSuchProcess(f"Process {pid} has exited.", START_IT)


def _named(name: str) -> int:
    others = other_processes()
    names = {pid: stat.name for pid, stat in others.items()}
    matches = {pid for pid in names if _is_called(name, pid, names[pid])}
    if not matches and (profile := profile_named(name)):  # advice uses the profile's name
        matches = {pid for pid in names if profile_named(names[pid]) is profile}
    scripts = (pid for pid in names if _runs_script(name, pid))
    matches = matches or set(collect_with_timeout(scripts, SEARCH_TIMEOUT))
    roots = sorted(pid for pid in matches if not ancestors(pid, others) & matches)
    if not roots:
        near = get_close_matches(name, set(names.values()), 1, _CLOSE_MATCH)
        guess = f"Did you mean {near[0]}? " if near else ""
        raise NoSuchProcess(f"No process is called '{name}'.", guess + START_IT)
    if len(roots) > 1:
        lines = ["Give the PID of one:"]
        lines += (_described(pid, others[pid]) for pid in roots[:_MOST_LISTED])
        if len(roots) > _MOST_LISTED:
            lines.append(f"  and {len(roots) - _MOST_LISTED} more")
        raise DiagError(f"{len(roots)} processes are called '{name}'.", "\n".join(lines))
    return roots[0]


def _is_called(name: str, pid: int, its_name: str) -> bool:
    if "/" in name:
        return procfs.executable(pid) == name
    return bool(name) and name in (its_name, _executable(pid))


def _runs_script(name: str, pid: int) -> bool:
    """Whether the name is its first word, or follows an interpreter and its options."""
    first, *rest = procfs.read(f"{pid}/cmdline").split("\0")
    words = [first]
    if os.path.basename(first).startswith(("python", "perl", "ruby", "node", "bash", "sh")):
        words += [word for word in rest if not word.startswith("-")][:1]
    return any(word and name in (word, os.path.basename(word)) for word in words)


def _described(pid: int, stat: procfs.Stat) -> str:
    since = time.strftime("%b %d %H:%M", time.localtime(stat.start_time))
    return f"  {pid:>7}  since {since}  {shlex.join(command_line(pid)):.50}"


def other_processes() -> dict[int, procfs.Stat]:
    """Each live process but diag. psutil's children() and parents() fail under hidepid=1."""
    alive = (pid for pid in psutil.pids() if pid != os.getpid() and not procfs.has_ended(pid))
    return {pid: stat for pid in alive if (stat := procfs.stat(pid))}


def ancestors(pid: int, others: dict[int, procfs.Stat]) -> set[int]:
    found: set[int] = set()
    while pid in others and (pid := others[pid].parent) not in found:
        found.add(pid)
    return found


def _executable(pid: int) -> str:
    return os.path.basename(procfs.executable(pid))
