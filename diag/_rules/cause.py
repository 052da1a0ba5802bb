"""What a cause module is made of."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import NamedTuple

from diag._daemons import daemon_of_service
from diag._daemons.advice import Step
from diag._model.diagnosis import Confidence, Severity, Subject
from diag._model.node_sets import fold
from diag._model.phrases import who
from diag._model.snapshots import DescriptorListing, FileLock, ProcessInfo, ThreadInfo
from diag._model.source import Quotable
from diag._rules.effects import ANYTHING, Effect, Level, Tie
from diag._state.fact import Fact
from diag._state.identity import full_name, name_of, pid_of
from diag._state.state import State
from diag._state.tasks import Process
from diag._state.trackers.listings import Listings
from diag._state.trackers.wait_chains import WaitChains

CONFIRMED, LIKELY, POSSIBLE = Confidence.CONFIRMED, Confidence.LIKELY, Confidence.POSSIBLE


class Urgency(IntEnum):
    """Among unrelated faults, the one doing damage now comes first."""

    NOW = 0
    LATENT = 1  # it is there, but not yet hurting
    QUIET = 2  # it has stopped showing, or it was a death or lost work, which nothing undoes
    OVER = 3  # the input shows recovery


class Quote(NamedTuple):
    record: Quotable
    remark: str = ""  # a few words on what the line shows


def quoted(record: Quotable | None, remark: str = "") -> list[Quote]:
    """A quote of the record, if there is one."""
    return [Quote(record, remark)] if record else []


@dataclass(kw_only=True, eq=False)
class Fault:
    """One instance of a cause. Faults of one cause with the same key are merged."""

    key_suffix: str = ""  # the same in a later report, so no pid, count or time
    shared_key: str = ""  # faults that have the same are one finding, with this for its suffix
    is_unplaced: bool = False  # it cannot tell which instance it is, so it joins one that can
    does: str = ""  # the summary, where that begins with the name of the process
    summary: str = ""
    as_symptom: str = ""  # a shorter summary, for when a root cause gives the reason
    confidence: Confidence
    evidence: list[Quote]
    subject: Subject = field(default_factory=Subject)
    urgency: Urgency = Urgency.NOW  # at the most: `facts` and `ending` can lower it
    facts: Sequence[Fact] = ()  # all that logs say of it; their course is its course
    ending: Quotable | None = None  # what shows it to be over, where its facts' own logs do not
    is_lasting: bool = False  # it stays when its cause is mended, as a crash does
    is_of_jobs: bool = False  # one user's jobs fail, and the service is well
    details: list[str] = field(default_factory=list)
    confirm: list[str | Step] = field(default_factory=list)  # in place of the cause's own
    fix: list[str | Step] = field(default_factory=list)  # in place of the cause's own
    values: dict[str, object] = field(default_factory=dict)  # for placeholders and conditions
    ties: set[tuple[Tie, object]] = field(default_factory=set)  # beyond subject and evidence
    peers: set[str] = field(default_factory=set)  # the daemons that it cannot reach, by name
    leads_to: tuple[Effect, ...] = ()  # besides what its cause does
    is_effect: tuple[Effect, ...] | None = None  # in place of what its cause is

    def __post_init__(self) -> None:
        self.summary = self.summary or f"{who(self.subject)} {self.does}"


Detector = Callable[[State], Iterable[Fault]]  # reads the state and changes nothing


@dataclass(frozen=True, kw_only=True)
class Cause:
    """docs/advice.md says how `confirm` and `fix` are written."""

    lookalike: str  # what it must not be confused with
    confirm: tuple[str | Step, ...]  # commands
    fix: tuple[str | Step, ...]
    level: Level
    severity: Severity = Severity.CRITICAL  # at its worst; a DEGRADED one is only ever a warning
    leads_to: tuple[Effect, ...] = ()
    is_effect: tuple[Effect, ...] = ()  # it is a symptom of whatever leads to one of these
    # The catalogue takes these from the cause's module: its name, `detect` and docstrings.
    id: str = ""
    detect: Detector = lambda state: ()
    title: str = ""
    explanation: str = ""
    family: str = ""

    def ties_to(self, symptom: "Cause") -> Tie:
        """What a fault of this cause must share with one of `symptom` to explain it, if it can."""
        names, ties = {symptom.id, *(each.name for each in symptom.is_effect)}, Tie(0)
        for effect in (*self.leads_to, ANYTHING):
            if effect.name in names and symptom.id != self.id:
                ties |= effect.by
        return ties


def subject_of(
    state: State,
    origin: Process | Fact | DescriptorListing | ProcessInfo | ThreadInfo | FileLock | None,
    *,
    fd: int | None = None,
    endpoint: object = None,
    host: str | None = None,
    hosts: Iterable[str | None] = (),
    path: str | None = None,
) -> Subject:
    """The subject of a fault seen in a traced or a listed process, or logged by a daemon."""
    names = list(filter(None, hosts))
    subject = Subject(
        fd=fd,
        endpoint=str(endpoint) if endpoint else None,
        host=host or next(iter(names), None),
        hosts=fold(names) or None,
        path=path or None,
    )
    if isinstance(origin, Process):
        return replace(subject, process=name_of(state, origin), pid=pid_of(state, origin))
    if isinstance(origin, Fact):
        if unit := origin.fields.get("failed_unit"):  # systemd speaks for what it could not start
            return replace(subject, process=daemon_of_service(unit))
        pid = origin.lines.last.pid or origin.log.pid
        job = origin.fields.get("job")
        return replace(subject, process=full_name(origin.daemon), pid=pid, job=job)
    if isinstance(origin, DescriptorListing):
        return replace(subject, process=full_name(origin.command), pid=origin.pid)
    if origin:
        return replace(subject, process=listed_name(state, origin.pid), pid=origin.pid)
    return subject


def listed_name(state: State, pid: int | None) -> str | None:
    """What the listings call a process."""
    info = state[WaitChains].process(pid)
    names = [listing.command for listing in state[Listings].by_pid.get(pid, ())] if pid else []
    return full_name(next(filter(None, [info.name if info else None, *names]), None))
