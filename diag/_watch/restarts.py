"""Recognises a daemon that has been started again. Its PID plays no part: that may be anyone's."""

import os
import time
from typing import NamedTuple

from diag._live.proc import procfs
from diag._live.proc.processes import TICK, Stat, strings_of
from diag._live.target import NoSuchProcess, Target, find_target

# A daemon that detaches or hands over leaves a child that is a little older than its own end.
HANDOVER = 5.0


class _Likeness(NamedTuple):
    name: str
    user: str
    command: tuple[str, ...]
    namespace: str | None
    group: str

    @classmethod
    def of(cls, pid: int, stat: Stat) -> "_Likeness":
        user = procfs.fields(f"{pid}/status").get("Uid", "").partition("\t")[0]
        namespace, group = procfs.link(f"{pid}/ns/pid"), procfs.read(f"{pid}/cgroup")
        return cls(stat.name, user, strings_of(pid, "cmdline"), namespace, group)


class Succession:
    def __init__(self, target: Target, wanted: str) -> None:
        # Any other way of naming it, such as by its script, leaves the arguments to tell it by.
        self._by_name = os.path.basename(wanted) == target.name
        self._likeness: _Likeness | None = None
        # Its children that executed a program, as slurmctld's does to reconfigure.
        self.heirs: set[int] = set()
        self._last_alive = 0.0
        self.note_if_alive(target)
        self.observe(target)
        # Other instances, running beside it from the start.
        self._bystanders = {(pid, stat.started) for pid, stat in self._lookalikes().items()}

    def observe(self, target: Target) -> None:
        """Call now and then: a daemon changes its user and title after it starts."""
        stat = Stat.of(target.pid)
        if stat and (likeness := _Likeness.of(target.pid, stat)).command and target.is_running():
            self._likeness = likeness

    def note_if_alive(self, target: Target) -> None:
        """Its end may be noticed late, so what counts is when it was last seen."""
        now = time.clock_gettime(time.CLOCK_BOOTTIME)
        if target.is_running():
            self._last_alive = now - TICK  # /proc rounds a start time down

    def successor(self) -> Target | None:
        """None while there is none, or no telling which."""
        alike = self._lookalikes()
        leaders = {
            pid: stat.started
            for pid, stat in alike.items()
            if stat.parent not in alike and (pid, stat.started) not in self._bystanders
        }
        found = [pid for pid, started in leaders.items() if started >= self._last_alive] or [
            pid
            for pid, started in leaders.items()
            if started >= self._last_alive - HANDOVER or pid in self.heirs
        ]
        try:
            target = find_target(found[0]) if len(found) == 1 else None
        except NoSuchProcess:
            return None
        return target if target and target.started == leaders.get(target.pid) else None

    def _lookalikes(self) -> dict[int, Stat]:
        if (old := self._likeness) is None:
            return {}
        stats = ((pid, Stat.of(pid)) for pid in procfs.numbers() if pid != os.getpid())
        return {
            pid: stat
            for pid, stat in stats
            if stat and stat.name == old.name and self._resembles(_Likeness.of(pid, stat), old)
        }

    def _resembles(self, new: _Likeness, old: _Likeness) -> bool:
        # A container that is started again has a new namespace, but its old control group.
        in_containers = procfs.link("self/ns/pid") not in (old.namespace, new.namespace)
        return (
            bool(new.command)  # not a zombie
            and new.user == old.user
            and (new.namespace == old.namespace or (in_containers and new.group == old.group))
            and (self._by_name or new.command[1:] == old.command[1:])
        )
