"""Everything that /proc can tell about one process."""

from collections.abc import Iterator

from diag._live.proc.open_files import descriptors
from diag._live.proc.patience import gathered
from diag._live.proc.processes import limits, process_info
from diag._live.proc.tasks import threads
from diag._model.records import Record
from diag._model.source import Source


class Inspector:
    def __init__(self, source: Source, pid: int, *, context: bool = True) -> None:
        self._source, self._pid = source, pid

    def begin(self) -> list[Record]:
        return gathered(self._snapshot(), 5)[0]

    def look(self) -> list[Record]:
        return self.begin()

    def _snapshot(self) -> Iterator[Record]:
        source, pid = self._source, self._pid
        yield from filter(None, (process_info(source, pid), descriptors(source, pid)))
        yield from limits(source, pid)
        yield from threads(source, pid)
