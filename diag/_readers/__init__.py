"""Text in, records out."""

import gzip
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path

from diag._model.errors import DiagError
from diag._model.records import Record
from diag._model.source import Source
from diag._readers.text import read_text


def read_paths(paths: Iterable[str | os.PathLike[str]]) -> Iterator[Record]:
    """Every record in the files, folders and `-` given."""
    for path in map(Path, paths):
        for file in sorted(p for p in path.rglob("*") if p.is_file()) if path.is_dir() else [path]:
            source = Source(str(file))
            yield source
            try:
                opener = gzip.open if file.suffix == ".gz" else open
                with nullcontext(sys.stdin.buffer) if str(file) == "-" else opener(file, "rb") as f:
                    yield from read_text(source, (line.decode(errors="replace") for line in f))
            except OSError as error:
                raise DiagError(
                    f"Cannot read {file}: {error.strerror}.", "Check the path."
                ) from None
