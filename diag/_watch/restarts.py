"""Recognises a daemon that has been started again. Its PID plays no part: that may be anyone's."""

import os
import time
from contextlib import suppress
from typing import NamedTuple

import psutil

from diag._live.proc import procfs
from diag._live.proc.processes import UNREADABLE, strings_of
from diag._live.target import NAME_BYTES, Target, find_target
from diag._model.errors import NoSuchProcess
from diag._model.events import HANDOVER
from diag._state.identity import full_name


class _Instance(NamedTuple):
    name: str
    executable: str
    user: int
    command: tuple[str, ...]
    namespace: str | None
    group: str
    parent: int
    started: float  # seconds since boot

    @classmethod
    def of(cls, process: psutil.Process) -> "_Instance":
        pid, user = process.pid, process.uids().real
        namespace, group = procfs.link(f"{pid}/ns/pid"), procfs.read(f"{pid}/cgroup")
        name, command = procfs.name(pid), strings_of(pid, "cmdline")
        started = process.create_time() - psutil.boot_time()
        return cls(
            name, procfs.executable(pid), user, command, namespace, group, process.ppid(), started
        )


class Succession:
    def __init__(self, target: Target, wanted: str) -> None:
        # Any other way of naming it, such as by its script, leaves the arguments to tell it by.
        self._by_name = _is_same_daemon(os.path.basename(wanted), target.name)
        self._last_seen: _Instance | None = None
        # Its children that executed a program, as some daemons' do to reconfigure.
        self.heirs: set[int] = set()
        self._last_alive = 0.0
        self.note_if_alive(target)
        self.observe(target)
        # Other instances, running beside it from the start.
        self._bystanders = set(self._lookalikes())

    def observe(self, target: Target) -> None:
        """Remember what it is like now: a daemon changes its user and title after it starts."""
        with suppress(*UNREADABLE):
            if (instance := _Instance.of(target.process)).command and target.is_running():
                self._last_seen = instance

    def note_if_alive(self, target: Target) -> None:
        """Remember when it was last seen, since its end may be noticed late."""
        now = time.clock_gettime(time.CLOCK_BOOTTIME)
        if target.is_running():
            self._last_alive = now - procfs.TICK  # /proc rounds a start time down

    def successor(self) -> Target | None:
        """The restarted daemon; None while there is none, or no telling which."""
        alike = self._lookalikes()
        pids = {process.pid for process in alike}
        leaders = {
            process: instance.started
            for process, instance in alike.items()
            if instance.parent not in pids and process not in self._bystanders
        }
        found = [
            process for process, started in leaders.items() if started >= self._last_alive
        ] or [
            process
            for process, started in leaders.items()
            if started >= self._last_alive - HANDOVER or process.pid in self.heirs
        ]
        with suppress(NoSuchProcess):
            if len(found) == 1 and (target := find_target(found[0].pid)).process == found[0]:
                return target
        return None

    def _lookalikes(self) -> dict[psutil.Process, _Instance]:
        if (old := self._last_seen) is None:
            return {}
        namesakes = {}
        for pid in psutil.pids():
            is_named = _is_same_daemon(procfs.name(pid), old.name)
            if pid != os.getpid() and (is_named or procfs.executable(pid) == old.executable != ""):
                with suppress(*UNREADABLE):
                    process = psutil.Process(pid)
                    namesakes[process] = _Instance.of(process)
        return {process: new for process, new in namesakes.items() if self._resembles(new, old)}

    def _resembles(self, new: _Instance, old: _Instance) -> bool:
        # A container that is started again has a new namespace, but its old control group.
        in_containers = procfs.link("self/ns/pid") not in (old.namespace, new.namespace)
        is_named = self._by_name and _is_same_daemon(new.name, old.name)
        return (
            bool(new.command)  # not a zombie
            and new.user == old.user
            and (new.namespace == old.namespace or (in_containers and new.group == old.group))
            and (is_named or new.command[1:] == old.command[1:])
            and (_is_same_daemon(new.name, old.name) or _is_its_own_program(new))
        )


def _is_same_daemon(name: str, other: str) -> bool:
    """A known daemon may come back under another of its names, or through its launcher."""
    return full_name(name) == full_name(other)


def _is_its_own_program(instance: _Instance) -> bool:
    """False for an interpreter that runs a script, and for a helper that has named itself."""
    return os.path.basename(instance.command[0])[:NAME_BYTES] == instance.name
