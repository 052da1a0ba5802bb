"""A live daemon's own configuration and log, and the resolver's files."""

from collections.abc import Iterator

from diag._daemons import profile_named
from diag._live.proc.configuration import Configuration
from diag._live.proc.log_tails import LogTails
from diag._model.events import Remark
from diag._model.records import Record
from diag._model.snapshots import DescriptorListing, ProcessInfo


class Context:
    def __init__(self, pid: int) -> None:
        self._configuration, self._logs = Configuration(pid), LogTails(pid)

    def records(self, info: ProcessInfo, listing: DescriptorListing | None) -> Iterator[Record]:
        profile, elsewhere = profile_named(info.name), []
        yield from self._configuration.records(info, profile)
        if profile:
            configured = self._configuration.value(profile.log_setting)
            folder = self._configuration.value("LOG")  # HTCondor's, for its default names
            moved = [f"{folder}/{log.rpartition('/')[2]}" for log in profile.logs] if folder else []
            elsewhere = [configured] if configured else moved or list(profile.logs)
        yield from self._logs.records(info, listing, elsewhere)
        for path in (*self._configuration.errands.unanswered, *self._logs.errands.unanswered):
            yield Remark(f"{path} was not read: its file system did not answer.")
