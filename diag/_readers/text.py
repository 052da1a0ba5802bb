"""Hands each line of a text to the reader that understands it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from diag._model.records import Record
from diag._model.source import Clock, Source
from diag._readers.limits import HOPELESS_LINES, MOST_PROSE
from diag._readers.lines import Block
from diag._readers.listings import ListingReader
from diag._readers.listings.pid_inference import PidInference
from diag._readers.logs import LogReader
from diag._readers.paste import commands, prose
from diag._readers.paste.kinds import Kind
from diag._readers.paste.markup import bare
from diag._readers.paste.mender import Line, Mender
from diag._readers.strace import StraceReader, grammar
from diag._readers.strace.fast import WARM_UP, read_ordinary
from diag._readers.wrapped import unwrapped
from diag._readers.wrapped.labels import Form, Label, Labels

SAMPLE = 300  # lines that tell ltrace from strace
MOST_BINARY = 100  # lines, after which a file with nothing else in it is given up
MOST_OUTPUT = 3  # lines after a write that are taken for what it printed

_BINARY = re.compile(r"[\x00-\x08\x0e-\x1a]")


class TextReader:
    def __init__(
        self, source: Source, inference: PidInference, tid: int = 0, *, in_runs: bool = False
    ) -> None:
        self.source = source
        self.strace = StraceReader(source, tid)
        self._logs = LogReader(source, source.host)
        self._labelled_host = source.host
        self._inference = inference
        self._listings = ListingReader(source, inference)
        self._mender = Mender()
        self._is_first = True  # of the blocks
        self._is_script = False
        self._in_runs = in_runs
        self._out: list[Record] = []
        self._repairs = self._prose = self._binary = 0
        self._plain_logs = 0  # log lines in a row that needed no repair
        self._strange = 0  # lines in a row that no reader took

    def batches(self, blocks: Iterable[Block]) -> Iterator[list[Record]]:
        """The records of the text. The lines of each label are read as a text of their own."""
        readers: dict[Label | None, TextReader] = {None: self}
        labels = None
        for block in unwrapped(blocks):
            labels = labels or Labels(block.lines)
            for label, part in labels.split(block).items():
                if label and label not in readers:
                    readers[label] = self._reader_for(label)
                    yield [readers[label].source]
                yield readers[label]._take(part)
            if all(reader._is_hopeless for reader in readers.values()):
                break
        for reader in readers.values():
            yield reader._finish()
            for kind in reader.source.kinds:
                self.source.taken_as(kind)
        if self.source.kinds:
            self.source.skipped = None

    def _reader_for(self, label: Label) -> "TextReader":
        host = label.name if label.form is Form.HOST else None
        trace = f"{self.source.trace}{'/' if label.form is Form.FILE else ' '}{label.name}"
        return TextReader(Source(self.source.name, host=host, trace=trace), self._inference)

    def _take(self, block: Block) -> list[Record]:
        if self._is_first:
            self.strace.ltrace.survey(map(bare, block.lines[:SAMPLE]))
            self._is_script = any(line.startswith("#!") for line in block.lines[:1])
        self.source.lines += block.left_out
        self.source.unread += block.left_out
        if not (self._is_hopeless or self._took_as_run(block)):
            self._read(block, is_first=self._is_first)
        self._is_first = False
        if self._is_hopeless and self.source.kinds:
            self.source.cut = f"{HOPELESS_LINES:,} lines in a row were not understood"
        # The last record stays behind: frames of -k may still be added to it.
        batch, self._out = self._out[:-1], self._out[-1:]
        return batch

    @property
    def _is_hopeless(self) -> bool:
        is_binary = self._binary > MOST_BINARY and not self.source.kinds
        return is_binary or self._strange >= HOPELESS_LINES

    def _finish(self) -> list[Record]:
        self._route(self._mender.release())
        records = [*self._out, *self.strace.finish(), *self._listings.flush()]
        if not self.source.kinds:
            self.source.skipped = self._why_not_evidence()
        return records

    def _why_not_evidence(self) -> str:
        if self._binary > self.source.lines / 4:
            return "binary"
        if self.source.lines:
            return "not a trace, listing or log"
        return "no machine output in it" if self._prose else "empty"

    def _read(self, block: Block, *, is_first: bool) -> None:
        strace, surveyed = self.strace, False
        lines = zip(block.numbers, block.lines, strict=True)
        for number, raw in lines:
            if strace.ordinary >= WARM_UP and self._begins_a_call(raw):
                unusual = read_ordinary(strace, chain([(number, raw)], lines), self._out)
                if unusual is None:
                    return
                number, raw = unusual
            elif self._plain_logs >= WARM_UP and self._took_as_log(number, raw):
                continue
            if not surveyed and (is_first or strace.ordinary < WARM_UP):
                self._mender.survey(block.lines, is_first=is_first)
                surveyed = True
            self._route(self._mender.take(number, raw))
            if self._mender.repairs != self._repairs:
                self._repairs, self._plain_logs, strace.ordinary = self._mender.repairs, 0, 0

    def _begins_a_call(self, raw: str) -> bool:
        if not grammar.record_head(raw.lstrip()):
            return False
        self._route(self._mender.release())
        return self.strace.is_between_calls and self.strace.ordinary >= WARM_UP

    def _took_as_run(self, block: Block) -> bool:
        if not self._in_runs or self._plain_logs < WARM_UP:
            return False
        self._route(self._mender.release())
        if run := self._logs.read_run(block):
            self._logs.source.lines += len(block.lines)
            self._strange = 0
            self._out.append(run)
        return bool(run)

    def _took_as_log(self, number: int, raw: str) -> bool:
        self._route(self._mender.release())
        # After strace[PID]: or ltrace[PID]:, the journal holds a call and not a message.
        records = None if "trace[" in raw else self._logs.read(number, raw.rstrip())
        if records is not None:
            self._logs.source.lines += 1
            self._strange = 0
            self._out += records
        return records is not None

    def _route(self, lines: list[Line]) -> None:
        for line in lines:
            text = line.text.replace("\0", "").strip()
            if line.kind is Kind.COMMAND and (prompt := prose.prompt().match(text)):
                self._command(text[prompt.end() :], prompt["host"])
            elif line.kind is Kind.FENCE:
                self._logs.host = self._labelled_host
                self._out += [*self._listings.flush(), *self.strace.pause()]
            elif (records := self._records(line, text)) is not None:
                self._strange = 0
                self._out += records
            elif line.kind is Kind.ELISION:
                self.strace.elide()
                self._listings.elide()
            else:
                self._foreign(text, bool(_BINARY.search(line.text)))

    def _records(self, line: Line, text: str) -> Sequence[Record] | None:
        number, kind = line.number, line.kind
        self._part_clocks(kind)
        if kind is not Kind.ELISION:
            spaced = f"{text} " if kind is Kind.CALL and text.endswith(",") else text
            if (records := self.strace.read(number, spaced)) is not None:
                self.strace.source.lines += 1
                self._plain_logs = 0
                return [*self._listings.flush(), *records]
        is_listed = kind in (Kind.ROW, Kind.ALONE, Kind.OTHER)
        if is_listed and (records := self._listings.read(number, text)) is not None:
            self.source.lines += 1
            self._plain_logs = 0
            return records
        is_indented = kind not in (Kind.LOG, Kind.ELISION)  # as the body of a record is
        records = self._logs.read(number, line.text.rstrip() if is_indented else line.text.strip())
        if records is None and "\0" in line.text:
            records = self._logs.read(number, text)
        if records is None and not self._is_script and self._strange < MOST_PROSE:
            records = self._logs.read_quoted(number, text)
        if records is None:
            return None
        self._logs.source.lines += 1
        self._plain_logs += 1
        return [*self._listings.flush(), *records]

    def _command(self, text: str, host: str | None) -> None:
        self._out += [*self._listings.command(text), *self.strace.pause(is_over=True)]
        self.source.host = self.source.host or host
        self._logs.host = host if commands.shows_its_own_host(text) else None
        if pid := commands.traced_pid(text):
            self.strace.task_ids.unmarked = pid

    def _foreign(self, text: str, is_binary: bool) -> None:
        if not text or prose.is_decoration(text):
            return
        self._strange += 1
        self._binary += is_binary
        is_output = self.strace.has_just_printed and self._strange <= MOST_OUTPUT
        if is_output or is_binary or self._prose >= MOST_PROSE or not prose.is_prose(text):
            self.source.lines += 1
            self.source.unread += 1
        else:
            self._prose += 1
            if prose.is_sentence(text):  # the command's output has ended
                self._logs.host = self._labelled_host
            self._out += [*self._listings.command(""), *self.strace.pause()]

    def _part_clocks(self, kind: Kind) -> None:
        """A source has one clock, so dated logs and a trace of times of day become two sources."""
        if self.strace.source is not self._logs.source:
            return
        if kind is Kind.CALL and self.strace.head is None and self.source.clock is not Clock.NONE:
            self.strace.source = self._twin("strace")
        elif kind is Kind.LOG and self.strace.time.clock in (Clock.TIME_OF_DAY, Clock.RELATIVE):
            self._logs = LogReader(self._twin("log"), self._logs.host)

    def _twin(self, part: str) -> Source:
        twin = Source(self.source.name, host=self.source.host, trace=f"{self.source.trace} {part}")
        self._out.append(twin)
        return twin
