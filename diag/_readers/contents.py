"""Recognises each input by its content, and opens what is inside it."""

import io
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import IO

from diag._model.events import Remark
from diag._model.records import Record
from diag._model.source import Source
from diag._readers.entries import Entry
from diag._readers.limits import LARGEST_MAIL, MOST_FILES, MOST_NESTING
from diag._readers.lines import BLOCK, as_text, blocks
from diag._readers.listings.pid_inference import PidInference
from diag._readers.seeking import start_for
from diag._readers.strace import sets
from diag._readers.streams import HEAD, CountingStream, Meter, decompressed
from diag._readers.text import TextReader
from diag._readers.window import Window
from diag._saved import is_saved, read_saved

Batches = Iterator[Iterable[Record]]

LOWEST_PID = 10  # trace.1 and trace.2 are two recordings
SET_BLOCK = 1 << 13  # hundreds of a set's files are open at once

_NOT_TEXT = (b"\x7fELF", b"\x89PNG", b"\xff\xd8\xff", b"%PDF", b"GIF8", b"SQLite ")
_JOURNAL = b"LPKSHHRH"
_ZIP = re.compile(rb"PK\x03\x04|PK\x05\x06")
_TAR = re.compile(rb"(?!PK\x03\x04).{257}ustar", re.DOTALL)
_MAIL = re.compile(  # one of these headers, before the first blank line
    rb"(?=From \S|[A-Z][\w-]{1,60}: )(?:[^\r\n][^\n]*\n)*?(?i:MIME-Version|Content-Type"
    rb"|Content-Transfer-Encoding|Received|Return-Path|Delivered-To): "
)


class Contents:
    def __init__(self, meter: Meter, window: Window | None, *, in_runs: bool) -> None:
        self.meter, self._window, self._in_runs = meter, window, in_runs
        self.inference = PidInference()
        self.sources: list[Source] = []

    def of_entries(self, entries: list[Entry], depth: int = 0) -> Batches:
        groups: dict[str, list[tuple[int, Entry]]] = defaultdict(list)
        for entry in entries:
            member = sets.membership(entry.name) if entry.repeatable else None
            trace, tid = member or (entry.name, 0)  # any other file is a set of one
            groups[trace].append((tid, entry))
        for trace, members in groups.items():
            yield from self._of_set(trace, members, depth)

    def _of_set(self, trace: str, members: list[tuple[int, Entry]], depth: int) -> Batches:
        """The files' records, merged by time. A file with no clock is a trace of its own."""
        are_tasks = max(tid for tid, _ in members) >= LOWEST_PID
        timed: list[tuple[sets.Start, int, Entry]] = []
        for tid, entry in members:
            start = sets.start_of(self._head(entry)) if are_tasks else None
            if start and start.time is not None and (not timed or start.clock is timed[0][0].clock):
                timed.append((start, tid, entry))
            else:
                yield from self._of_entry(entry, depth, tid=tid if start else 0)
        if len(timed) == 1:
            yield from self._of_entry(timed[0][2], depth, tid=timed[0][1])
        elif timed:
            times, merger = sets.past_midnight([start for start, _, _ in timed]), sets.Merger()
            for time, (_, tid, entry) in sorted(zip(times, timed, strict=True), key=lambda m: m[0]):
                yield merger.until(time)
                if merger.is_full:
                    yield from self._of_entry(entry, depth, tid=tid)
                else:
                    merger.add(time, self._of_entry(entry, depth, tid, trace, time))
            yield merger.until(math.inf)

    def _head(self, entry: Entry) -> str:
        try:
            with entry.open() as stream:
                counted = CountingStream(stream, Meter(), expanded=False)
                if inside := decompressed(counted):
                    counted = CountingStream(inside, Meter(), expanded=True)
                return as_text(counted.buffered()).read(HEAD)
        except OSError:
            return ""

    def _of_entry(
        self, entry: Entry, depth: int, tid: int = 0, trace: str = "", began: float | None = None
    ) -> Batches:
        if depth > MOST_NESTING:
            yield self._unread(entry.name, f"nested more than {MOST_NESTING} deep")
            return
        if len(self.sources) > MOST_FILES:
            self.sources[-1].cut = f"there are more than {MOST_FILES:,} files"
            return
        try:
            opened = entry.open()
        except OSError as error:
            yield self._unread(entry.name, str(error.strerror).lower())
            return
        with opened as stream:
            counted = CountingStream(stream, self.meter, expanded=depth > 0, cut=entry.trouble)
            first = len(self.sources)
            if not counted.head:
                yield self._skipped(entry.name, entry.skipped or "empty")
            elif is_saved(counted.head):
                for record in read_saved(entry.name, counted.buffered()):
                    yield self._added(record) if isinstance(record, Source) else [record]
            elif counted.head.startswith(_NOT_TEXT):
                yield self._skipped(entry.name, "binary")
            elif counted.head.startswith(_JOURNAL):
                yield self._unread(entry.name, "a binary journal; give what journalctl prints")
            elif _ZIP.match(counted.head) or _TAR.match(counted.head):
                yield from self._archive(entry.name, stream, counted, depth)
            elif _MAIL.match(counted.head):
                yield from self._mail(entry.name, counted, depth)
            elif inside := decompressed(counted):
                unpacked = Entry.of_stream(entry.name, inside)
                yield from self._of_entry(unpacked, depth + 1, tid, trace, began)
            else:
                source = Source(entry.name, trace=trace)
                reader = TextReader(source, self.inference, tid, in_runs=self._in_runs)
                reader.strace.time.latest = began
                yield self._added(source)
                if depth == 0 and entry.repeatable:  # a file on disk
                    counted.skips_holes = True
                    yield self._seek(source, stream.fileno(), counted)
                size, number = SET_BLOCK if trace else BLOCK, source.lines + 1
                text = blocks(counted.buffered(), size, lambda: counted.trouble, number)
                yield from reader.batches(text)
            if counted.trouble and len(self.sources) > first:
                self.sources[first].cut = counted.trouble
                if not self.sources[first].kinds:
                    self.sources[first].skipped = counted.trouble

    def _seek(self, source: Source, fd: int, counted: CountingStream) -> list[Record]:
        """Pass over what lies before --since, and say so if that changes the lines' numbers."""
        window = self._window
        if not (window and window.since > 0 and (start := start_for(fd, window.since))):
            return []
        counted.go_to(start.offset)
        window.note_dropped(start.began)
        source.lines = start.lines_before or 0
        text = f"{source.name} was read from byte {start.offset}, and its lines count from there."
        return [] if start.lines_before else [Remark(text)]

    def _archive(self, name: str, file: IO[bytes], counted: CountingStream, depth: int) -> Batches:
        from diag._readers.archives import tar_members, zip_members

        if _TAR.match(counted.head):
            for members in tar_members(name, counted.buffered(), self.meter):
                yield from self.of_entries(members, depth + 1)
            return
        if depth == 0 and file.seekable():
            self.meter.count(file.seek(0, io.SEEK_END), expanded=False)
        else:
            file = counted.buffered()
        yield from self.of_entries(zip_members(name, file), depth + 1)

    def _mail(self, name: str, counted: CountingStream, depth: int) -> Batches:
        from diag._readers.mail import parts

        content = counted.buffered().read(LARGEST_MAIL + 1)
        if counted.trouble:
            content = content.rpartition(b"\n")[0]  # without the line that the cut fell in
        try:
            texts, attachments = parts(name, content) if len(content) <= LARGEST_MAIL else ([], [])
        except (RecursionError, ValueError, TypeError, LookupError):
            texts, attachments = [], []
        if not texts and not attachments:
            yield self._unread(name, "a mail too large or tangled to read; save its parts")
        if attachments:
            attachments[-1].trouble = counted.trouble
        for trace, block in texts:
            source = Source(name, trace=trace)
            yield self._added(source)
            yield from TextReader(source, self.inference).batches([block])
        yield from self.of_entries(attachments, depth + 1)

    def _added(self, source: Source) -> list[Record]:
        self.sources.append(source)
        return [source]

    def _skipped(self, name: str, reason: str) -> list[Record]:
        return self._added(Source(name, skipped=reason))

    def _unread(self, name: str, reason: str) -> list[Record]:
        """A file that may hold evidence, so that the verdict cannot be clear without it."""
        return self._added(Source(name, skipped=reason, cut=reason))
