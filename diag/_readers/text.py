"""Hands each line of a text to the reader that understands it."""

from collections.abc import Iterable, Iterator

from diag._model.records import Record
from diag._model.source import Source
from diag._readers.logs import LogReader
from diag._readers.strace import StraceReader


def read_text(source: Source, lines: Iterable[str]) -> Iterator[Record]:
    strace, logs = StraceReader(source), LogReader(source)
    for number, line in enumerate(lines, 1):
        line = line.rstrip()
        if not line:
            continue
        source.lines += 1
        records = strace.read(number, line)
        if records is None:
            records = logs.read(number, line)
        if records is None:
            source.unread += 1
        else:
            yield from records
    yield from strace.finish()
    yield from logs.finish()
    if not source.kinds:
        source.skipped = "not a trace, listing or log"
