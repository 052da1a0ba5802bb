"""Daemon logs, syslog and kernel messages."""

import re
from collections.abc import Sequence
from datetime import datetime

from diag._model.logs import LogLine
from diag._model.records import Record
from diag._model.source import Clock, Source

# Where a log record can begin, for cutting up text that has lost its newlines.
RECORD_START = re.compile(r"\[\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d")
_SLURM = re.compile(r"\[(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{3})?)\] (.*)")


class LogReader:
    def __init__(self, source: Source) -> None:
        self.source = source

    def read(self, number: int, text: str) -> Sequence[Record] | None:
        """The records of one line, or None if it is not a log's."""
        found = _SLURM.match(text)
        if not found:
            return None
        self.source.taken_as("Slurm log")
        self.source.clock = Clock.EPOCH
        time = datetime.fromisoformat(found[1]).timestamp()
        return [LogLine(self.source, number, time, text, "slurm", found[2])]

    def finish(self) -> Sequence[Record]:
        return ()
