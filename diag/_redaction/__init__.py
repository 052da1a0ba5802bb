"""Replaces hosts, addresses and users with stand-ins, in diagnoses and in records."""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from typing import TypeVar

from diag._model.diagnosis import Diagnosis
from diag._model.records import Record
from diag._model.source import Source
from diag._model.texts import with_texts
from diag._redaction.records import Records
from diag._redaction.texts import Texts

# A name is often recognised only some time after its first use, so records are held back.
MOST_HELD = 100_000
LONGEST_HELD_LIVE = 2.0  # seconds
_OWN_WORDS = ("id", "kinds", "backend", "digest", "function", "syscalls", "functions")

T = TypeVar("T")


class Redactor:
    """Gives one name one stand-in for as long as it lives, and leaves stand-ins as they are."""

    def __init__(self) -> None:
        self._texts = Texts()
        self._records = Records(self._texts)

    def learn_host(self, name: str) -> None:
        """Have a host or a node set replaced from now on."""
        self._texts.names.learn_host(name)

    def text(self, text: str) -> str:
        self._texts.learn(text)
        return self._texts.line(text)

    def observing(self, records: Iterable[Record]) -> Iterator[Record]:
        """The records unchanged, with their names learned for the diagnosis that follows."""
        for record in records:
            self._records.learn(record)
            yield record

    def diagnosis(self, diagnosis: Diagnosis) -> Diagnosis:
        """Advice teaches nothing: the names in it are of manuals and examples."""
        for finding in diagnosis.findings:
            self._records.learn((finding.subject, finding.summary, finding.evidence))
        for group in diagnosis.nodes:
            self._texts.names.learn_host(group.nodes)
            self._records.learn(group.summary)
        self._records.learn((diagnosis.capture, diagnosis.inputs, diagnosis.time_spent))
        self._records.learn((diagnosis.cycle, diagnosis.configuration))
        return self.applied_to(diagnosis)

    def applied_to(self, frozen: T) -> T:
        """A copy of a diagnosis or the like, with the names that are known replaced."""
        return with_texts(frozen, self._texts.line, keep=_OWN_WORDS)

    def records(self, records: Iterable[Record]) -> Iterator[Record]:
        """Copies with no secrets and no names, from which the same diagnosis follows."""
        held: deque[tuple[float, Record]] = deque()
        longest = float("inf")
        for record in self.observing(records):
            now = time.monotonic()
            held.append((now, record))
            if isinstance(record, Source) and record.live:
                longest = LONGEST_HELD_LIVE
            if len(held) > MOST_HELD + 1000 or now - held[0][0] > longest:
                self._records.refresh_sources()
                while held and (len(held) > MOST_HELD or now - held[0][0] > longest / 2):
                    yield self._records.copy(held.popleft()[1])
        self._records.refresh_sources()
        while held:
            yield self._records.copy(held.popleft()[1])
