"""The logs that a daemon has left on this host, when there is no process to ask."""

import os
import re
from collections.abc import Iterator

from diag._daemons import profile_named
from diag._live.proc.configuration import Configuration
from diag._live.proc.log_tails import LogTails
from diag._live.proc.timeouts import ChildReader
from diag._live.target import NAME_BYTES
from diag._model.records import Record
from diag._model.snapshots import ProcessInfo
from diag._model.source import Source

_PROGRAM = re.compile(r"[A-Za-z_][\w.@+-]*", re.ASCII)


def last_logs(name: str, since: float | None = None) -> Iterator[Record]:
    """Its configuration, the end of the log that this names, and its entries in the journal."""
    if not _PROGRAM.fullmatch(name):
        return
    profile, pid, files = profile_named(name), os.getpid(), ChildReader()
    # It is looked for as if diag were the daemon: with diag's files and environment.
    daemon = ProcessInfo(source=Source(name), line=0, text="", pid=pid, name=name, started=since)
    logs = LogTails(pid, files)
    if profile:
        configuration = Configuration(pid, files)
        yield from configuration.records(daemon, profile)
        yield from logs.of_files(daemon, None, configuration.logs(profile), profile.logs)
    # Only the journal has what it said before it opened its log, and how systemd saw it end.
    unit = f"{(profile.unit if profile else '') or name}.service"
    by_hand = ["+", f"_COMM={name[:NAME_BYTES]}", "_UID=0"] if profile else []
    matches = [f"_SYSTEMD_UNIT={unit}", "+", "_PID=1", f"UNIT={unit}", *by_hand]
    yield from logs.of_journal(daemon, matches)
