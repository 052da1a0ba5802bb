"""This host, as a scheduler's folder needs to know it: names, processes, settings and units."""

import glob
import os
import socket
from collections import defaultdict
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import psutil

from diag._daemons import daemon_of_service, family_of, is_daemon, profile_named
from diag._live.proc import procfs
from diag._live.proc.configuration import Configuration
from diag._live.proc.files import FIRST_PERSON, matching
from diag._live.proc.processes import process_info, service_in, user_name
from diag._live.proc.timeouts import ChildReader
from diag._live.target import ancestors, other_processes
from diag._model.node_sets import short_name
from diag._model.snapshots import ProcessInfo, Setting
from diag._model.source import Source
from diag._readers.in_force import InForce
from diag._state.identity import full_name

UNITS = "/etc/systemd/system"
LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Running(NamedTuple):
    """A process that has a daemon's name, and is not another's worker or part of a job."""

    pid: int
    is_official: bool  # by its user or its unit; anyone can give a process any name
    is_contained: bool  # in a container, whose files and commands are not this host's


class Host:
    def __init__(self) -> None:
        self.name = os.uname().nodename
        self.settings_read: list[Setting] = []
        self._processes = other_processes()
        self._files = ChildReader()
        self._configurations: dict[str, Configuration] = {}
        self._by_name: dict[str | None, list[int]] = defaultdict(list)
        for pid, stat in self._processes.items():
            self._by_name[full_name(stat.name)].append(pid)

    @cached_property
    def addresses(self) -> tuple[str, ...]:
        every = (each for some in psutil.net_if_addrs().values() for each in some)
        found = (each.address for each in every if each.family in (socket.AF_INET, socket.AF_INET6))
        return tuple(a for a in found if not a.startswith(("127.", "fe80:")) and a != "::1")

    def is_called(self, name: str) -> bool:
        """Whether other hosts know this one by that name or address."""
        return short_name(name).lower() == short_name(self.name).lower() or name in self.addresses

    def running(self, daemon: str) -> list[Running]:
        """The processes of this name, the official ones alone if there are any."""
        pids = set(self._by_name.get(daemon, ()))
        roots = (pid for pid in sorted(pids) if pids.isdisjoint(ancestors(pid, self._processes)))
        found = [_described(pid, daemon) for pid in roots if not self._is_in_a_job(pid)]
        return [each for each in found if each.is_official] or found

    def pids(self, daemon: str) -> list[int]:
        """Those of this host's own daemons of this name."""
        return [r.pid for r in self.running(daemon) if r.is_official and not r.is_contained]

    def daemon_pids(self) -> list[int]:
        return [
            pid for name in self._by_name if name and is_daemon(name) for pid in self.pids(name)
        ]

    def _is_in_a_job(self, pid: int) -> bool:
        above = (self._processes.get(each) for each in ancestors(pid, self._processes))
        profiles = (profile_named(stat.name) for stat in above if stat)
        return any(each and (each.is_per_job or each.controller) for each in profiles)

    def settings(self, daemon: str) -> InForce:
        """What the daemon has read, or would read if it were started."""
        return self._configuration(daemon).in_force

    def logs(self, daemon: str) -> list[str]:
        """The paths of its present log files."""
        profile = profile_named(daemon)
        patterns = profile and (self._configuration(daemon).logs(profile) or profile.logs)
        found = self._files.run(partial(_existing, os.getpid()), list(patterns or ()))
        return [paths[-1] for _, paths in found if paths]

    def _configuration(self, daemon: str) -> Configuration:
        if daemon not in self._configurations:
            source = Source(daemon)
            # Without root, another user's process does not show its files.
            infos = (process_info(source, pid) for pid in self.pids(daemon))
            info = next(filter(None, infos), ProcessInfo(source=source, line=0, text="", pid=0))
            if not procfs.link(f"{info.pid}/root"):
                info = replace(info, pid=os.getpid())
            configuration = Configuration(info.pid, self._files, most_settings=None)
            records = configuration.records(info, profile_named(daemon))
            self.settings_read += (record for record in records if isinstance(record, Setting))
            self._configurations[daemon] = configuration
        return self._configurations[daemon]

    def is_enabled(self, unit: str) -> bool:
        """Whether systemd runs this host, and starts the service at boot."""
        links = glob.glob(f"{UNITS}/*.wants/{unit}.service")
        return os.path.isdir("/run/systemd/system") and bool(links)

    def is_masked(self, unit: str) -> bool:
        return os.path.realpath(f"{UNITS}/{unit}.service") == os.devnull


def _existing(pid: int, pattern: str) -> list[str]:
    return [path for path in matching(pid, pattern) if os.path.exists(path)]


def _described(pid: int, daemon: str) -> Running:
    status = procfs.fields(f"{pid}/status")
    uid = int(status.get("Uid", "0").split()[0])
    unit = service_in(procfs.read(f"{pid}/cgroup"), "")
    account = family.name.lower() if (family := family_of(daemon)) else None  # as packages name it
    is_official = (
        uid < FIRST_PERSON
        or uid == os.geteuid()
        or user_name(uid) == account
        or (unit is not None and daemon_of_service(unit) == daemon)
    )
    depth, own_depth = (
        len(s.get("NSpid", "").split()) for s in (status, procfs.fields("self/status"))
    )
    return Running(pid, is_official, depth > own_depth)
