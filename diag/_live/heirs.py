"""Tells which child carries on as the daemon when its parent leaves."""

from collections.abc import Iterable
from contextlib import suppress

from diag._daemons import is_daemon, profile_named
from diag._live.proc import procfs
from diag._live.target import Target, find_target
from diag._model.errors import NoSuchProcess
from diag._model.events import HANDOVER, SHUTDOWN_SIGNALS, Exit, Signal


class Departure:
    """What the trace says of how one process leaves."""

    def __init__(self, process: Target) -> None:
        self.process = process
        self.exit: Exit | None = None
        self._was_told_to_stop = False
        stat = procfs.stat(process.pid)
        self._started = stat.start_time if stat else 0.0

    def note(self, record: Exit | Signal) -> None:
        if record.tid != self.process.pid:
            return
        if isinstance(record, Exit):
            self.exit = record
        elif record.name in SHUTDOWN_SIGNALS:
            self._was_told_to_stop = True

    @property
    def may_hand_over(self) -> bool:
        """Whether it left as a daemon's parent does: with status 0, and unasked."""
        return bool(self.exit and self.exit.status == 0 and not self._was_told_to_stop)

    def heir(self, followed: Iterable[int], *, is_command: bool) -> Target | None:
        """The daemon from now on, if any. A command may be a script that starts any program."""
        if not self.may_hand_over:
            return None
        living = {p: stat for p in followed if not procfs.has_ended(p) and (stat := procfs.stat(p))}
        orphans = {pid: stat for pid, stat in living.items() if stat.parent not in living}
        if not is_command:
            orphans = {pid: stat for pid, stat in orphans.items() if self._takes_over(stat)}
            if len(orphans) > 1:  # they are workers
                return None
        for pid in sorted(orphans, key=lambda pid: self._rank(orphans[pid]), reverse=True):
            with suppress(NoSuchProcess):
                return find_target(pid)
        return None

    def _rank(self, stat: procfs.Stat) -> tuple[bool, bool, float]:
        return self._is_same_program(stat), is_daemon(stat.name), stat.started

    def _is_same_program(self, stat: procfs.Stat) -> bool:
        profile = profile_named(self.process.name)
        is_known = profile is not None and profile is profile_named(stat.name)
        return is_known or self.process.name.startswith(stat.name)

    def _takes_over(self, stat: procfs.Stat) -> bool:
        """Whether it is the same program, forked as its parent began or as it ended."""
        ended = self.exit.time if self.exit and self.exit.time else 0.0
        apart = min(stat.start_time - self._started, ended - stat.start_time)
        return self._is_same_program(stat) and apart <= HANDOVER
