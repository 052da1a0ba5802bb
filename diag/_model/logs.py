"""A message from a daemon's log, syslog or the kernel."""

from dataclasses import dataclass

from diag._model.source import Source


@dataclass(slots=True, eq=False)
class LogLine:
    source: Source
    line: int
    time: float | None
    text: str  # the whole line
    format: str  # "slurm", "htcondor", "pbs", "syslog", ...
    message: str  # without time stamp and other framing
    daemon: str | None = None
    pid: int | None = None
    host: str | None = None
