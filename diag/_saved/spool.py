"""Holds any number of records for a second pass, in bounded memory."""

import io
import os
import pickle
import tempfile
import zlib
from collections.abc import Iterator
from typing import IO

from diag._model.logs import LogRun
from diag._model.records import Record
from diag._model.source import Source

BATCH = 10_000  # records in memory, or lines of runs


class Spool:
    """Its file has no name, so nobody else can open it and nothing is left however diag ends."""

    def __init__(self) -> None:
        self._batch: list[Record] = []
        self._held = 0
        self._file: IO[bytes] | None = None
        self._sizes: list[int] = []  # of the batches that are whole in the file
        # A source is completed while it is read, so it must come back as the same object.
        self._sources: dict[int, Source] = {}

    def add(self, record: Record) -> None:
        """Raises OSError if the temporary folder fails. Even then no record is lost."""
        self._batch.append(record)
        self._held += len(record.texts) if type(record) is LogRun else 1
        if self._held < BATCH:
            return
        self._file = self._file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        packed = io.BytesIO()
        _Pickler(packed, self._sources).dump(self._batch)
        rest = data = zlib.compress(packed.getvalue(), 1)
        while rest:
            rest = rest[self._file.write(rest) :]
        self._sizes.append(len(data))
        self._batch, self._held = [], 0

    def __iter__(self) -> Iterator[Record]:
        if self._file:
            offset = 0
            for size in self._sizes:
                data = os.pread(self._file.fileno(), size, offset)
                yield from _Unpickler(zlib.decompress(data), self._sources).load()
                offset += size
        yield from self._batch

    def close(self) -> None:
        if self._file:
            self._file.close()


class _Pickler(pickle.Pickler):
    def __init__(self, file: IO[bytes], sources: dict[int, Source]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._sources = sources

    def persistent_id(self, value: object) -> int | None:
        if type(value) is not Source:
            return None
        self._sources[id(value)] = value
        return id(value)


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, sources: dict[int, Source]) -> None:
        super().__init__(io.BytesIO(data))
        self._sources = sources

    def persistent_load(self, key: int) -> Source:
        return self._sources[key]
