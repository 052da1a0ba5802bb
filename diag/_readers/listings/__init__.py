"""The output of commands that show the state of a process or a host."""

from collections.abc import Sequence
from functools import cache

from diag._model.discovery import from_schedulers
from diag._model.records import Record
from diag._model.source import Source
from diag._readers.limits import LONGEST_ROW
from diag._readers.listings.configuration import Configuration
from diag._readers.listings.context import Context, Listing
from diag._readers.listings.database_sessions import DatabaseSessions
from diag._readers.listings.ignored_lines import IgnoredLines
from diag._readers.listings.links import Links
from diag._readers.listings.lsof import Lsof
from diag._readers.listings.mounts import Mounts
from diag._readers.listings.pid_inference import PidInference
from diag._readers.listings.proc import Limits, Locks, Status
from diag._readers.listings.processes import Processes
from diag._readers.listings.sockets import Netstat, Ss
from diag._readers.listings.stacks import Backtrace, CurrentCall, KernelStack, Wchan
from diag._readers.listings.units import UnitStatus


@cache
def _kinds() -> tuple[type[Listing], ...]:
    """The readers of listings, in the order in which they are tried."""
    return (
        *(Lsof, Links, Limits, Locks, Status, KernelStack, Wchan, CurrentCall, Backtrace),
        *(Netstat, Ss, Processes, Mounts, UnitStatus, DatabaseSessions),
        *from_schedulers("readers", "LISTING"),
        *(Configuration, IgnoredLines),
    )


def starts_a_row(text: str) -> bool:
    """Whether a line begins a row that is long enough for mail to wrap it."""
    return any(kind.START.match(text) for kind in _kinds() if kind.START)


class ListingReader:
    def __init__(self, source: Source, inference: PidInference) -> None:
        self._context, self._inference = Context(source), inference
        self._listings = [kind(self._context) for kind in _kinds()]
        self._current: Listing | None = None
        self._elided = False

    def read(self, number: int, text: str) -> Sequence[Record] | None:
        if len(text) > LONGEST_ROW:
            return None
        text = text.strip().replace("\t", " ")
        for listing in (self._current, *self._listings) if self._current else self._listings:
            if (records := listing.read(number, text)) is not None:
                break
        else:
            return None
        if isinstance(listing, Lsof | Links) and not self._inference.admit_row():
            listing.is_elided = True
            self._listings = [each for each in self._listings if each is not listing]
            self._current = listing
            return self.flush()
        earlier = self.flush() if listing is not self._current else []
        listing.is_elided |= self._elided
        self._current, self._elided = listing, False
        return [*earlier, *self._placed(listing, records)]

    def elide(self) -> None:
        self._elided = True
        if self._current:
            self._current.is_elided = True

    def command(self, text: str) -> list[Record]:
        """A shell command, whose output follows."""
        records = self.flush()
        self._context.command, self._elided = text[:LONGEST_ROW], False
        return records

    def flush(self) -> list[Record]:
        listing, self._current = self._current, None
        return self._placed(listing, listing.flush()) if listing else []

    def _placed(self, listing: Listing, records: Sequence[Record]) -> list[Record]:
        if records:
            listing.source.taken_as(listing.KIND)
        return list(self._inference.place(records))
