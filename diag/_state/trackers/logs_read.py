"""Whose each log is, and how far it runs."""

import re
from dataclasses import dataclass

from diag._daemons import GENERIC, Profile, family_of, is_family, profile_named, profiles
from diag._model.logs import LogLine
from diag._model.source import Source
from diag._state.state import State, Tracker
from diag._state.tally import Bounded
from diag._state.tasks import Process


@dataclass(slots=True, eq=False)
class Log:
    """One speaker's lines in one input. Syslog holds many; so may a mail."""

    first: LogLine
    last: LogLine
    daemon: str | None
    family: Profile | None
    host: str | None
    writer: Process | None = None  # if the lines were seen being written
    pid: int | None = None
    lines: int = 0
    started: LogLine | None = None  # its latest start-up message


class LogsRead(Tracker):
    """It subscribes to nothing: Facts adds each line, with the process that wrote it."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._logs: Bounded[tuple[Source, str, object, str | None], Log] = Bounded(5000)
        self._ends: dict[object, float] | None = None  # worked out when first asked for

    @property
    def logs(self) -> list[Log]:
        return list(self._logs.values())

    def log_of(self, line: LogLine, writer: Process | None = None) -> Log:
        key = (line.source, line.format, writer or line.daemon, line.host)
        return self._logs.get(key) or self._logs.setdefault(key, _new_log(line, writer))

    def reached(self, log: Log, line: LogLine) -> None:
        """The log runs at least to this line, which has been counted."""
        if line.line > log.last.line:
            log.last, self._ends = line, None

    def add(self, line: LogLine, writer: Process | None) -> Log:
        log = self.log_of(line, writer)
        log.last = line
        log.lines += 1
        self._ends = None
        return log

    def end_of(self, log: Log) -> float:
        """The latest time in its file, or in the same daemon's other files."""
        if self._ends is None:
            self._ends = {}
            for each in self._logs.values():
                for key in _timelines(each):
                    self._ends[key] = max(self._ends.get(key, 0), each.last.time or 0)
        return max(self._ends.get(key, 0) for key in _timelines(log))


def _timelines(log: Log) -> list[object]:
    """Keys for the logs whose times compare with its. Some formats have no year or zone."""
    keys: list[object] = [(log.first.source, log.first.format)]
    if log.daemon and not log.writer:
        keys.append((log.daemon, log.host, log.first.format))
    return keys


def _new_log(line: LogLine, writer: Process | None) -> Log:
    file = "" if writer else line.source.trace
    daemon = line.daemon or _named_by(file)
    profile = profile_named(daemon)
    family = family_of(daemon) or (family_of(line.format) if is_family(line.format) else None)
    program = daemon or (writer.name if writer else None)
    if program and not family and line.format != "dated":
        family = family_of(GENERIC)  # another program's words mean nothing of a scheduler
    is_traced = writer or line.source.live  # any other source's host may be only a prompt's
    host = line.host or _host_in_name(file, profile) or (line.source.host if is_traced else None)
    return Log(line, line, profile.name if profile else daemon, family, host, writer)


def _host_in_name(file: str, profile: Profile | None) -> str | None:
    """The host in a name such as DAEMON-HOST.log, which a node's daemon may give its log."""
    if not profile or not profile.controller:
        return None
    name = re.escape(profile.name)
    pattern = rf"{name}[-_.]([\w.-]+?)\.log|([\w-]+)[-_.]{name}\.log"
    found = re.match(pattern, file.rpartition("/")[2])
    return found and (found[1] or found[2])


def _named_by(file: str) -> str | None:
    """The daemon whose log has a name like this."""
    tail = "/" + "/".join(file.split("/")[-2:])
    base = file.rpartition("/")[2]
    by_path = (p for p in profiles() if any(part in tail for part in p.paths))
    by_name = (p for p in profiles() if re.search(rf"{re.escape(p.name)}(?![a-z])", base))
    profile = next(by_path, None) or next(by_name, None)
    return profile.name if profile else None
