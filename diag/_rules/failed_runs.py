"""Daemons whose log, or whose supervisor's, shows that they gave up."""

from collections.abc import Iterator
from dataclasses import replace

from diag._daemons import daemon_of_service, family_of, is_daemon, profile_named
from diag._daemons.grades import Grade
from diag._model.diagnosis import Subject
from diag._model.logs import LogLine
from diag._model.phrases import as_reason, who
from diag._model.source import is_later, seconds_between
from diag._rules.cause import CONFIRMED, Fault, Quote, Urgency, subject_of
from diag._rules.logged import host_of, urgency_of
from diag._rules.unexplained import subject_logs
from diag._state.state import State
from diag._state.trackers.deaths import Deaths
from diag._state.trackers.facts import CHILD_DIED, FATAL, STARTED, Facts
from diag._state.trackers.log_errors import ROUTINE
from diag._state.trackers.logs_read import Log
from diag._state.trackers.recovery import Course, Recovery
from diag._state.trackers.runs import STARTING, Complaint, Ending, Runs

MOST_QUOTED = 3  # errors before the end
_RUNS_AGAIN = (
    "It runs again, so start no second copy. Mend what its first error names, or report that to "
    "its makers."
)


def failed_runs(state: State) -> Iterator[Fault]:
    """A fault for each daemon's last failure; the best informed account of it comes first."""
    subjects = subject_logs(state)
    endings = sorted(state[Runs].failures.values(), key=lambda ending: not ending.complaints)
    for ending in endings:
        subject = _subject(state, ending)
        if _is_a_daemons_failure(ending, subject.process, subjects) and _counts(
            state, ending, subject
        ):
            yield _fault(state, ending, subject)


def _subject(state: State, ending: Ending) -> Subject:
    fact = ending.fact
    subject = subject_of(state, fact, hosts=[host_of(state, fact)])
    if fact.kind is not CHILD_DIED:
        return subject
    name = fact.named_daemon or daemon_of_service(fact["name"])
    profile = profile_named(name)
    return replace(subject, process=profile.name if profile else name, pid=fact.number("pid"))


def _is_a_daemons_failure(ending: Ending, name: str | None, subjects: set[Log]) -> bool:
    """False for a job's helper, a command, a bystander, and an orderly exit."""
    fact, profile = ending.fact, profile_named(name)
    if fact.log.writer or (fact.log.family and name in fact.log.family.clients):
        return False
    is_stranger = fact.kind is FATAL and not family_of(name)
    if is_stranger and (ending.line.time is None or ending.line.format == "syslog"):
        return False  # commands say "fatal:" too, as does a server's child for one client
    if fact.kind is CHILD_DIED and not is_daemon(name):
        return any(log.daemon == name for log in subjects) or bool(fact["daemon"])
    if profile and (profile.is_per_job or profile.is_a_users):
        return False
    if fact.kind is not FATAL and fact.number("status") in fact.profile.orderly_statuses:
        return False
    return fact.log in subjects or fact.kind is CHILD_DIED


def _counts(state: State, ending: Ending, subject: Subject) -> bool:
    """False if it was told to stop, or carried on, or a live capture has seen it run since."""
    fact = ending.fact
    deaths = (death.record for series in state[Deaths].series.values() for death in series)
    if fact.kind is CHILD_DIED and ending.line not in deaths:
        return False
    if state.capture:
        is_target = state.target_named(subject.process)
        return not is_target and state[Recovery].course_of(fact) is Course.ONGOING
    has_carried_on = (seconds_between(ending.line, fact.log.last) or 0) > STARTING
    return fact.kind is CHILD_DIED or not has_carried_on or fact.log.started is not ending.started


def _fault(state: State, ending: Ending, subject: Subject) -> Fault:
    complaints = _real(ending)
    lines = [each.line for each in complaints]
    evidence = [Quote(line) for line in dict.fromkeys([*lines, ending.line])]
    if len(complaints) > 1:
        evidence[0] = Quote(lines[0], "its first error")
    evidence += _routine_last_words(ending, complaints)
    restart = _start_after(state, ending, subject)
    if restart:
        evidence.append(Quote(restart, "it has started again"))
    status = ending.fact.fields.get("status")
    how = f"exited with status {status}" if status else "stopped with a fatal error"
    said = lines[0].message if lines else ""
    if not status and evidence[0].record is ending.line:
        said = ending.fact["message"] or ending.line.message
    return Fault(
        key_suffix=subject.process or "",
        is_unplaced=not subject.process,
        does=f"{how}: {as_reason(said)}" if said else f"{how}, and no error was seen before that.",
        as_symptom=f"{who(subject)} {how}.",
        confidence=CONFIRMED,
        evidence=evidence,
        subject=subject,
        urgency=_urgency(state, ending, restart),
        fix=[_RUNS_AGAIN] if restart else [],
    )


def _real(ending: Ending) -> list[Complaint]:
    """The first errors of its last moments, and the last, without what it had lived with."""

    def is_real(complaint: Complaint) -> bool:
        error = complaint.error
        lived_with = seconds_between(error.fact.lines.first, complaint.line) or 0
        is_chronic = lived_with > STARTING and not ending.was_starting and ending.started
        return FATAL in error.kinds or not (ROUTINE in error.kinds or is_chronic)

    distinct = {each.error: each for each in reversed(ending.complaints)}
    ordered = sorted(distinct.values(), key=lambda each: each.place)
    real = list(filter(is_real, ordered)) or ordered
    if any(each.error.grade is Grade.ERROR and FATAL not in each.error.kinds for each in real):
        real = [each for each in real if each.error.grade is Grade.ERROR]
    return [*real[: MOST_QUOTED - 1], real[-1]] if len(real) > MOST_QUOTED else real


def _routine_last_words(ending: Ending, real: list[Complaint]) -> list[Quote]:
    """The error right before its end, if that is routine and it logged no other."""
    others = [each for each in ending.complaints if each not in real and each.line.time]
    if any(each.line is not ending.line for each in real) or not others:
        return []
    is_last = others[-1].line.line == ending.line.line - 1
    return [Quote(others[-1].line, "routine only while it carries on")] if is_last else []


def _start_after(state: State, ending: Ending, subject: Subject) -> LogLine | None:
    """The daemon's own word that it runs again, on the same host."""
    starts = (
        fact.lines.last
        for fact in state[Facts].ever(STARTED)
        if fact.daemon == subject.process and host_of(state, fact) == subject.host
    )
    return next((line for line in starts if is_later(line, ending.line)), None)


def _urgency(state: State, ending: Ending, restart: LogLine | None) -> Urgency:
    """A start that has since succeeded is over. A death that nobody had time to mend is not."""
    if not restart:
        is_own = ending.fact.kind is not CHILD_DIED  # a supervisor's log goes on without it
        return Urgency.NOW if is_own else min(urgency_of(state, ending.fact), Urgency.QUIET)
    is_automatic = (seconds_between(ending.line, restart) or 0) <= STARTING
    has_run = ending.started and not ending.was_starting
    return Urgency.QUIET if is_automatic and has_run else Urgency.OVER
