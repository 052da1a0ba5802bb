"""Finds the process of a listing that does not name one, from the listings beside it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from os.path import dirname

from diag._model.records import Record
from diag._model.snapshots import DescriptorListing, Limit, ProcessInfo, ThreadInfo
from diag._readers.limits import MOST_LISTED

MOST_WAITING = 5000
MOST_COMPARED = 200  # descriptors of each listing

_Nameless = DescriptorListing | Limit | ThreadInfo


class PidInference:
    """One for all inputs. A record with no pid waits here until its process is known."""

    def __init__(self) -> None:
        self._listed = 0
        self._owners: dict[tuple[int, int | str], set[int]] = defaultdict(set)
        self._pids: dict[str, set[int]] = defaultdict(set)  # by the file that lists them
        self._waiting: list[_Nameless] = []

    def admit_row(self) -> bool:
        """Count one more row of descriptors; False if there are too many."""
        self._listed += 1
        return self._listed < MOST_LISTED

    def place(self, records: Iterable[Record]) -> Iterator[Record]:
        """The records that need not wait for a pid."""
        for record in records:
            if isinstance(record, DescriptorListing):
                self._identify(record)
            elif isinstance(record, ProcessInfo):
                self._pids[record.source.name].add(record.pid)
            has_room = len(self._waiting) < MOST_WAITING
            if isinstance(record, _Nameless) and record.pid is None and has_room:
                self._waiting.append(record)
            else:
                yield record

    def finish(self) -> list[Record]:
        """The records that waited, with a pid if their file or its folder has one candidate."""
        for record in self._waiting:
            if isinstance(record, DescriptorListing):
                self._identify(record)
        folders: dict[str, set[int]] = defaultdict(set)
        for name, pids in self._pids.items():
            if len(pids) == 1:  # a listing of many, such as ps, singles none out
                folders[dirname(name)] |= pids
        for record in self._waiting:
            pids = self._pids.get(record.source.name) or folders[dirname(record.source.name)]
            is_foreign = isinstance(record, DescriptorListing) and self._owners
            if record.pid is None and len(pids) == 1 and not is_foreign:
                (record.pid,) = pids
        return list(self._waiting)

    def _identify(self, listing: DescriptorListing) -> None:
        listing.pid = listing.pid or self._owner(listing)
        if listing.pid is not None:
            self._pids[listing.source.name].add(listing.pid)
            for mark in _marks(listing):
                self._owners[mark].add(listing.pid)

    def _owner(self, listing: DescriptorListing) -> int | None:
        """The process with the most descriptors in common; a tie is a parent and its child."""
        owners = (self._owners.get(mark, ()) for mark in _marks(listing))
        shared = Counter(pid for pids in owners if len(pids) <= MOST_COMPARED for pid in pids)
        return min(shared, key=lambda pid: (-shared[pid], pid), default=None)


def _marks(listing: DescriptorListing) -> Iterator[tuple[int, int | str]]:
    for row in listing.rows[:MOST_COMPARED]:
        mark = row.file.path if row.file.kind == "file" else row.file.inode
        if mark and row.file.kind != "other" and not str(mark).startswith("/dev/"):
            yield row.fd, mark
