"""Files in, records out."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain

from diag._model.errors import DiagError
from diag._model.records import Record
from diag._model.source import Source
from diag._readers.entries import STDIN, Entry, entries_of
from diag._readers.limits import MOST_NAMED
from diag._readers.streams import Meter, Progress
from diag._readers.window import Moment, Window

_WHAT_IS_READ = (
    "diag reads the text output of strace, ltrace, lsof, ss and ps, files from /proc, and daemons' "
    "logs. To record some, give strace the options `-f -ttt -T -yy -o trace` and a pid after -p."
)


def read_paths(
    paths: Iterable[str | os.PathLike[str]],
    *,
    since: Moment = None,
    until: Moment = None,
    progress: Progress | None = None,
    in_runs: bool = False,
) -> Iterator[Record]:
    """Every record in the files, folders and `-` given; with `in_runs`, long logs as LogRuns.

    Raises DiagError at once for a bad argument, and at the end if nothing could be used.
    """
    window = Window(since, until) if since or until else None
    # Records travel in batches: a generator's step for each would cost a tenth of the run.
    return chain.from_iterable(_batches(entries_of(paths, set()), window, progress, in_runs))


def _batches(
    entries: list[Entry], window: Window | None, progress: Progress | None, in_runs: bool
) -> Iterator[Iterable[Record]]:
    from diag._readers.contents import Contents

    is_sized = all(entry.repeatable for entry in entries)
    meter = Meter(sum(entry.size for entry in entries) if is_sized else 0, progress)
    contents = Contents(meter, window, in_runs=in_runs)
    for batch in contents.of_entries(entries):
        yield window.kept(batch) if window else batch
    yield contents.inference.finish()
    if all(source.skipped for source in contents.sources):
        raise _nothing_usable(contents.sources)
    if window:
        yield window.finish()


def _nothing_usable(sources: list[Source]) -> DiagError:
    if not sources:
        return DiagError("There are no files to read.", _WHAT_IS_READ)
    reasons = [
        f"{'standard input' if source.name == STDIN else source.name}: {source.skipped}"
        for source in sources[:MOST_NAMED]
    ]
    more = f"; and {len(sources) - MOST_NAMED:,} more" if sources[MOST_NAMED:] else ""
    return DiagError(f"Nothing usable in the input ({'; '.join(reasons)}{more}).", _WHAT_IS_READ)
