"""Tells a daemon's death from the many that mean nothing."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from diag._daemons import Kind, fact_kind, is_daemon, profile_named
from diag._daemons.profile import Repeats
from diag._model.node_sets import short_name
from diag._model.source import is_later, seconds_between
from diag._rules.cause import Urgency
from diag._rules.logged import host_of
from diag._state.fact import Fact
from diag._state.identity import name_of
from diag._state.state import State
from diag._state.trackers.deaths import FAULTS, KEPT, REQUESTS_TO_STOP, Death, Deaths
from diag._state.trackers.facts import CHILD_DIED, FATAL, STARTED, Facts
from diag._state.trackers.recovery import MENDED, Course, Recovery

CHILD_RESTARTED, ABANDONED = fact_kind("child-restarted"), fact_kind("restarts-abandoned")
BAD_CONFIGURATION = fact_kind("bad-configuration")
_LOOP = Kind(repeats=Repeats.ALWAYS)
FEWEST = 3  # deaths in a loop
FAR_APART = 3900  # seconds; a supervisor may back off for an hour
CLOSE_TOGETHER = 600
FIRST_PAUSE, GROWTH = 0.5, 1.2  # of a back-off, at the least


def parent_name(state: State, death: Death) -> str | None:
    return name_of(state, death.life.parent) if death.life.parent else None


def was_followed(death: Death) -> bool:
    """Whether the trace shows what it did, and not only its parent's view of it."""
    process = death.life.process
    return bool(process and (process.executed or death.last_call))


def name_of_dead(state: State, death: Death) -> str | None:
    if death.name:
        return death.name
    if death.life.process and (was_followed(death) or not death.life.parent):
        return name_of(state, death.life.process)
    for fact in state[Facts].ever(CHILD_DIED):
        if fact["pid"] == str(death.life.pid):
            profile = profile_named(fact.named_daemon)
            return profile.name if profile else None
    return None


def who_died(name: str | None, parent: str | None) -> str:
    """The words for it, to begin a sentence."""
    return name if name and name != parent else f"A child of {parent or 'the process'}"


def is_of_a_daemon(state: State, death: Death) -> bool:
    """Whether a scheduler's daemon died, and not a copy that it forked for one task."""
    process = death.life.process
    if process and was_followed(death):
        profile = profile_named(process.name) if process.executed else None
        return bool(profile and (not profile.is_per_job or death.signal in FAULTS))
    parent = profile_named(parent_name(state, death))
    return bool(parent and parent.is_supervisor)


def may_be_a_job(state: State, death: Death) -> bool:
    """Whether it was a scheduler's child that is not known to be part of the scheduler."""
    process = death.life.process
    is_copy = process and was_followed(death) and process.is_forked_copy
    ancestor = death.life.parent
    while ancestor and not is_copy and not is_of_a_daemon(state, death):
        if is_daemon(name_of(state, ancestor)):
            return True
        ancestor = ancestor.parent
    return False


def was_asked_for(death: Death) -> bool:
    sent, call = death.life.was_sent, death.last_call
    if death.signal == "SIGKILL" and call and call.name == "kill" and call.result is None:
        return True  # it ended its own process group
    if death.signal == "SIGPIPE" and REQUESTS_TO_STOP & death.life.signals.keys():
        return True  # what stopped it also ended the reader of its output
    if death.signal:
        return death.signal in REQUESTS_TO_STOP | sent
    return bool(sent & REQUESTS_TO_STOP)


def loops(state: State) -> Iterator[list[Death]]:
    """The latest deaths of each daemon that keeps being restarted."""
    for series in state[Deaths].series.values():
        run: list[Death] = []
        for death in series:
            if not was_asked_for(death):
                run = [*run, death] if run and _succeeds(death, run[-1]) else [death]
        if run and (_is_logged_loop(state, run) if run[-1].fact else _is_traced_loop(state, run)):
            yield run


def names_in_loops(state: State, *, ongoing: bool = False) -> set[str | None]:
    """Of those that keep being restarted; with `ongoing`, not if that has gone quiet."""
    pressing = (Urgency.NOW, Urgency.LATENT)
    runs = (run for run in loops(state) if not ongoing or urgency_of_deaths(state, run) in pressing)
    return {name_of_dead(state, run[-1]) for run in runs}


def _succeeds(death: Death, previous: Death) -> bool:
    if (seconds_between(previous.record, death.record) or 0) > FAR_APART:
        return False
    if death.fact and death.fact.kind is FATAL:  # one death may log several
        started = death.fact.log.started
        other_pid = death.life.pid != previous.life.pid
        return other_pid or bool(started and started.line > previous.record.line)
    return True


def _is_logged_loop(state: State, run: list[Death]) -> bool:
    fact = run[-1].fact
    if fact and fact.kind is CHILD_DIED and fact["name"]:
        # A service that a timer starts also fails again and again; systemd says when it restarts.
        said = state[Facts].ever(CHILD_RESTARTED, ABANDONED)
        restarts = [each for each in said if each["name"] == fact["name"]]
        is_counted = any(
            each.kind is ABANDONED or (each.number("count") or 0) >= FEWEST for each in restarts
        )
        if is_counted or not (restarts or is_daemon(run[-1].name)):
            return is_counted
    span = seconds_between(run[0].record, run[-1].record) or 0
    is_supervised = fact is not None and fact.kind is not FATAL
    return len(run) >= FEWEST or (len(run) == 2 and is_supervised and span < CLOSE_TOGETHER)


def _is_traced_loop(state: State, run: list[Death]) -> bool:
    last = run[-1]
    replacements = sum(
        death.life.born is not None and death.life.born.line > run[0].record.line for death in run
    )
    fewest = 2 if last.signal in FAULTS else FEWEST  # a paste often shows only two turns
    # The probe samples the forks of a loop that turns hundreds of times a second.
    is_too_fast = last.record.source.live and last.signal in FAULTS and len(run) == KEPT
    if (replacements < fewest - 1 and not is_too_fast) or may_be_a_job(state, last):
        return False
    if is_of_a_daemon(state, last):
        return True
    if last.signal:
        return last.signal in FAULTS or last.signal == "SIGKILL"
    # Many programs answer with their status. A server does not, nor one that says "fatal".
    said_fatal = (fact.log.writer for fact in state[Facts].ever(FATAL, BAD_CONFIGURATION))
    is_copy = last.life.process is not None and last.life.process.is_forked_copy
    return last.life.serves or (is_copy and last.life.process in said_fatal) or _backs_off(run)


def _backs_off(run: list[Death]) -> bool:
    """Whether the parent waits longer before each new start, as supervisors do."""
    pauses = [
        seconds_between(death.record, successor.life.born) or 0
        for death, successor in pairwise(run)
        if successor.life.born
    ]
    growing = all(b > GROWTH * a for a, b in pairwise(pauses))
    is_back_off = len(pauses) >= FEWEST and growing and pauses[0] >= FIRST_PAUSE
    return is_back_off and not was_followed(run[-1])


def start_after(state: State, death: Death) -> Fact | None:
    """The dead daemon's own message that it has started since, on the same host."""
    starts = (fact for fact in state[Facts].ever(STARTED) if fact.daemon == death.name)
    if host := host_of(state, death.fact) if death.fact else None:
        starts = (f for f in starts if short_name(host_of(state, f) or host) == short_name(host))
    return next((fact for fact in starts if is_later(fact.lines.last, death.record)), None)


def urgency_of_deaths(state: State, deaths: list[Death]) -> Urgency | None:
    """How pressing one death, or a loop of them, is; None if a live capture shows it to be past."""
    fact, recovery = deaths[-1].fact, state[Recovery]
    if not fact:
        return Urgency.NOW
    restart = start_after(state, deaths[-1])
    urgency = Urgency.LATENT if restart else Urgency.NOW
    if len(deaths) > 1:  # each has a pid of its own, so join them into one fact that repeats
        gaps = (seconds_between(a.record, b.record) or 0 for a, b in pairwise(deaths))
        lines = replace(fact.lines, count=len(deaths))
        fact = replace(fact, kind=_LOOP, lines=lines, longest_silence=max(gaps))
        has_lasted = restart and (recovery.age_of(restart) or 0) > MENDED * fact.longest_silence
        urgency = Urgency.QUIET if has_lasted else Urgency.NOW
    if urgency < Urgency.QUIET and recovery.course_of(fact) < Course.QUIET:
        return urgency
    return None if state.capture else Urgency.QUIET
