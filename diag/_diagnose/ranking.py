"""Puts faults in order, and hangs each symptom under its cause."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from diag._diagnose.courses import ends_with
from diag._model.calls import Call
from diag._model.diagnosis import Confidence, Severity
from diag._model.events import Exit, Signal
from diag._model.logs import LogLine
from diag._model.node_sets import expand
from diag._model.source import Quotable, seconds_between
from diag._rules.cause import Cause, Fault, Urgency
from diag._rules.effects import Level, Tie, thread_tie
from diag._rules.logged import host_ties

NEAR = 60.0  # seconds between evidence that is tied by time


@dataclass(eq=False)
class Suspect:
    cause: Cause
    fault: Fault

    @property
    def key(self) -> str:
        return ":".join(filter(None, (self.cause.id, self.fault.key_suffix)))

    @property
    def shared_key(self) -> str:
        return self.fault.shared_key and f"{self.cause.id}:{self.fault.shared_key}"

    @property
    def keys(self) -> set[str]:
        """The keys by which it can be ignored."""
        return {self.key, self.shared_key} - {""}

    @property
    def is_over(self) -> bool:
        return self.fault.urgency is Urgency.OVER

    @property
    def importance(self) -> tuple[int, ...]:
        confidence = self.fault.confidence
        doubtful = confidence is Confidence.POSSIBLE
        is_of_jobs = self.severity is Severity.JOB and self.cause.level is not Level.LOST_WORK
        return self.fault.urgency, doubtful, is_of_jobs, self.cause.level, -confidence.level

    @property
    def severity(self) -> Severity:
        if self.fault.is_of_jobs or self.cause.severity is Severity.JOB:
            return Severity.JOB
        is_critical = self.fault.urgency is Urgency.NOW and self.cause.level is not Level.DEGRADED
        return self.cause.severity if is_critical else Severity.WARNING

    def is_hidden(self, ignore: Collection[str], least: Confidence) -> bool:
        ignored = self.cause.id in ignore or not self.keys.isdisjoint(ignore)
        return ignored or self.fault.confidence.level < least.level

    @cached_property
    def ties(self) -> set[tuple[Tie, object]]:
        subject, records = self.fault.subject, [quote.record for quote in self.fault.evidence]
        ties: set[tuple[Tie, object]] = {
            (Tie.DESCRIPTOR, None if subject.fd is None else (subject.pid, subject.fd)),
            (Tie.ENDPOINT, subject.endpoint),
            *host_ties([subject.host, *expand(subject.hosts or "")]),
            (Tie.PATH, subject.path),
            *(thread_tie(r.source, r.tid) for r in records if isinstance(r, Call)),
        }
        return {tie for tie in ties if tie[1] is not None} | self.fault.ties

    @cached_property
    def _cause_here(self) -> Cause:
        """Its cause, with what this fault says of its own effects."""
        cause, fault = self.cause, self.fault
        is_effect = cause.is_effect if fault.is_effect is None else fault.is_effect
        return replace(cause, leads_to=(*cause.leads_to, *fault.leads_to), is_effect=is_effect)

    def is_symptom_of(self, other: "Suspect") -> bool:
        accepted = other._cause_here.ties_to(self._cause_here)
        if not accepted or self._outlasts(other):
            return False
        return (
            any(kind in accepted for kind, _ in self.ties & other.ties)
            or (Tie.PEER in accepted and other.fault.subject.process in self.fault.peers)
            or (Tie.PROCESS in accepted and self._shares_process(other))
            or (Tie.TIME in accepted and self._is_near(other))
        )

    def _outlasts(self, other: "Suspect") -> bool:
        if other.is_over:
            return not ends_with(self.fault, other.fault)
        return other.fault.urgency is Urgency.QUIET and self.fault.urgency < Urgency.QUIET

    def _shares_process(self, other: "Suspect") -> bool:
        mine, theirs = self.fault.subject, other.fault.subject
        if mine.pid and theirs.pid:
            return mine.pid == theirs.pid
        if mine.process and theirs.process:
            return mine.process == theirs.process
        return not self._authors.isdisjoint(other._authors)

    @property
    def _authors(self) -> set[object]:
        return {_author(quote.record) for quote in self.fault.evidence} - {None}

    def _is_near(self, other: "Suspect") -> bool:
        gaps = [
            gap
            for mine in self.fault.evidence
            for theirs in other.fault.evidence
            if (gap := seconds_between(theirs.record, mine.record)) is not None
        ]
        return bool(gaps) and min(gaps) <= NEAR and max(gaps) >= -NEAR


def _author(record: Quotable) -> object:
    """What tells the process behind a record from others, where it has no name."""
    if isinstance(record, Call | Signal | Exit):
        return record.source.trace, record.tid
    if isinstance(record, LogLine):
        return record.source.trace, record.pid or record.daemon or 0
    return None


def ordered(suspects: list[Suspect]) -> Iterator[tuple[Suspect, list[Suspect]]]:
    """Root causes, the most important first, each with its symptoms and theirs."""
    suspects = sorted(suspects, key=lambda suspect: suspect.importance)
    causes: dict[Suspect, Suspect] = {}

    def chain_of(suspect: Suspect) -> list[Suspect]:
        return [*chain_of(causes[suspect]), suspect] if suspect in causes else [suspect]

    for symptom in reversed(suspects):
        for other in suspects:
            if symptom.is_symptom_of(other) and symptom not in chain_of(other):
                causes[symptom] = other
                break
    families: dict[Suspect, dict[Suspect, None]] = {}
    for root, *symptoms in map(chain_of, suspects):  # a root goes where its worst member would
        families.setdefault(root, {}).update(dict.fromkeys(symptoms))
    yield from ((root, list(symptoms)) for root, symptoms in families.items())


def gravest(suspects: list[Suspect]) -> Severity:
    """The severity of a cause, which is that of the worst thing that it leads to."""
    return min((suspect.severity for suspect in suspects), key=list(Severity).index)
