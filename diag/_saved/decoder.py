"""The lines of a saved capture to records."""

from diag._model.records import Record
from diag._model.snapshots import DescriptorRow
from diag._model.source import Source
from diag._saved.format import INPUT, LISTING, RECORDS
from diag._saved.values import COUNT, SOURCE, TEXT, Json, Malformed

MOST_SOURCES = 200_000
MOST_ROWS = 2**20  # of one listing: the kernel's usual ceiling on descriptors

_SHAPES = {shape.name: shape for shape in RECORDS}


class Decoder:
    def __init__(self, name: str) -> None:
        self.sources: dict[int, Source] = {}
        self.ended = False
        self._name = name
        self._rows: list[DescriptorRow] = []

    def decode(self, line: Json) -> Record | None:
        """The record on a line, if it holds one. Raises Malformed."""
        if type(line) is not dict or self.ended:
            raise Malformed("record")
        name = TEXT.read(line.get("record"), self.sources)
        record: Record | None = None
        if name == LISTING.name:
            record = self._listing(line)
        elif name in _SHAPES:
            record = _SHAPES[name].read(line, self.sources)
        elif name == INPUT.name:
            self._describe(line)
        elif name == "begin":
            record = SOURCE.read(line.get("source"), self.sources)
        elif name == "rows" and len(self._rows) < MOST_ROWS:
            self._rows += LISTING.fields["rows"].read(line.get("rows"), self.sources)
        elif name == "end":
            self.ended = True
        else:
            raise Malformed(name)
        return record

    def _listing(self, line: Json) -> Record:
        earlier, self._rows = self._rows, []
        listing = LISTING.read(line, self.sources)
        if len(earlier) == line.get("earlier_rows", 0):
            listing.rows[:0] = earlier
        else:
            listing.complete = False
        record: Record = listing
        return record

    def _describe(self, line: Json) -> None:
        number = COUNT.read(line.get("number"), self.sources)
        if number >= MOST_SOURCES:
            raise Malformed("source")
        described = INPUT.read(line, self.sources)
        # Two captures of one daemon name their traces alike, and must not be taken for one.
        described.trace = f"{self._name}:{described.trace}"
        source = self.sources.setdefault(number, described)
        for field in INPUT.fields:
            setattr(source, field, getattr(described, field))
