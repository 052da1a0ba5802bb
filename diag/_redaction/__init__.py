"""Replaces hosts, addresses and users with stand-ins, in diagnoses and in records."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import TypeVar

from diag._model.diagnosis import Diagnosis, Entry, Subject
from diag._model.records import Record
from diag._model.texts import with_texts
from diag._redaction.records import Records
from diag._redaction.texts import Texts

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

    def learn(self, records: Iterable[Record]) -> None:
        """Have the names in these records replaced from now on."""
        for record in records:
            self._records.learn(record)

    def observing(self, records: Iterable[Record]) -> Iterator[Record]:
        """The records unchanged, with their names learned for the diagnosis that follows."""
        for record in records:
            self._records.learn(record)
            yield record

    def diagnosis(self, diagnosis: Diagnosis) -> Diagnosis:
        """A copy with stand-ins. Nothing is learned from advice, whose names are examples."""
        for entries in (diagnosis.findings, diagnosis.leads, diagnosis.past):
            self._records.learn([(each.subject, each.summary, each.evidence) for each in entries])
        for group in diagnosis.nodes:
            self._texts.names.learn_host(group.nodes)
            self._records.learn((group.summary, group.scheduler_state))
        self._records.learn((diagnosis.listed_nodes, Subject(job=diagnosis.job)))
        self._records.learn((diagnosis.capture, diagnosis.inputs, diagnosis.time_spent))
        self._records.learn((diagnosis.cycle, diagnosis.configuration))
        quoted = replace(
            diagnosis,
            findings=tuple(self._with_quotes_replaced(each) for each in diagnosis.findings),
            leads=tuple(self._with_quotes_replaced(each) for each in diagnosis.leads),
            past=tuple(self._with_quotes_replaced(each) for each in diagnosis.past),
        )
        return self.applied_to(quoted)

    def _with_quotes_replaced(self, entry: Entry) -> Entry:
        quote = partial(self._texts.line, is_evidence=True)
        subject = replace(entry.subject, job=entry.subject.job and quote(entry.subject.job))
        return replace(entry, subject=subject, evidence=with_texts(entry.evidence, quote))

    def applied_to(self, frozen: T) -> T:
        """A copy of a diagnosis or the like, with the names that are known replaced."""
        return with_texts(frozen, self._texts.line, keep=_OWN_WORDS)

    def copies(self, records: Iterable[Record]) -> Iterator[Record]:
        """Copies with no secrets and no known names, from which the same diagnosis follows.

        A name may be recognised only long after its first use, so learn from all of them first.
        """
        self._records.complete_sources()
        return map(self._records.copy, records)

    def records(self, records: Iterable[Record]) -> Iterator[Record]:
        """Copies of records that fit in memory, made after learning from them all."""
        return self.copies(list(self.observing(records)))
