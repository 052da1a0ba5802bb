"""Records to the lines of a saved capture."""

import json
from collections.abc import Callable
from operator import attrgetter

from diag._model.logs import LogRun
from diag._model.records import Record
from diag._model.source import Source
from diag._saved.format import NAME, RECORDS, VERSION
from diag._saved.values import Json, object_codec

ROWS_A_LINE = 500  # keeps the lines of a huge listing short

_WRITERS = {model: (name, object_codec(model).write) for name, model in RECORDS.items()}
_write_source = object_codec(Source).write
_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_bearing_on_records = attrgetter("clock", "trace", "host")


class Encoder:
    def __init__(self, identity: str, emit: Callable[[str], object]) -> None:
        self._emit = emit
        self._numbers: dict[Source, int] = {}
        self._described: dict[Source, tuple[object, Json]] = {}
        emit(_to_json({"format": NAME, "version": VERSION, "id": identity}))

    def add(self, record: Record) -> None:
        if isinstance(record, Source):
            self._line("begin", {"source": self._number_of(record)})
            return
        if isinstance(record, LogRun):
            for line in record:
                self.add(line)
            return
        name, write = _WRITERS[type(record)]
        fields = write(record, self._number_of)
        while name == "descriptors" and len(rows := fields.get("rows", ())) > ROWS_A_LINE:
            self._line("rows", {"rows": rows[:ROWS_A_LINE]})
            del rows[:ROWS_A_LINE]
            fields["earlier_rows"] = fields.get("earlier_rows", 0) + ROWS_A_LINE
        self._line(name, fields)

    def update_sources(self) -> None:
        """Describe again each source that has changed: one is completed while it is read."""
        for source in self._numbers:
            self._describe(source)

    def end(self) -> None:
        self.update_sources()
        self._line("end", {})

    def _number_of(self, source: Source) -> int:
        number = self._numbers.setdefault(source, len(self._numbers))
        described = self._described.get(source)
        if not described or described[0] != _bearing_on_records(source):
            self._describe(source)
        return number

    def _describe(self, source: Source) -> None:
        described = _bearing_on_records(source), _write_source(source, self._number_of)
        if described != self._described.get(source):
            self._described[source] = described
            self._line("source", {"number": self._numbers[source], **described[1]})

    def _line(self, name: str, fields: dict[str, Json]) -> None:
        self._emit(_to_json({"record": name, **fields}))
