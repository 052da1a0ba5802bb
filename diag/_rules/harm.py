"""Whether a message that healthy daemons log too has done harm."""

from collections import Counter
from collections.abc import Iterable

from diag._daemons import GENERIC, fact_kind, profile_named, recognise
from diag._daemons.recognition import ROUTINE
from diag._model.logs import JOB_EVENTS
from diag._model.source import is_later
from diag._rules.excerpts import is_excerpt
from diag._state.fact import Fact
from diag._state.state import State
from diag._state.trackers.facts import Facts
from diag._state.trackers.log_errors import grade_in
from diag._state.trackers.recovery import Course, Recovery
from diag._state.trackers.roll_call import RollCall
from diag._state.trackers.runs import Runs

JOB_STARTS = fact_kind("job-launched"), fact_kind("job-placed")
REPEATED = 3


def harmful(state: State, facts: Iterable[Fact]) -> list[Fact]:
    """The facts, without hints that came to nothing and the mistakes of a few jobs."""
    facts = list(facts)
    doubtful = [fact for fact in facts if fact.kind.is_hint or fact.kind.is_of_jobs]
    if not doubtful:
        return facts
    lines = Counter[object]()
    for fact in doubtful:
        lines[_likeness(fact)] += fact.lines.count
    is_short, jobs = is_excerpt(state), _jobs_started(state)

    def counts(fact: Fact) -> bool:
        count, is_chosen = lines[_likeness(fact)], is_short or _is_asked_for(fact)
        if fact.kind.is_of_jobs:
            is_chosen = is_chosen or state[RollCall].is_of_the_job(fact)
            return is_chosen or count >= (jobs / 2 if jobs else REPEATED)
        if not fact.kind.is_hint:
            return True
        goes_on = count >= REPEATED and state[Recovery].course_of(fact) is Course.ONGOING
        # An unknown program may say it for each bad request, as a web server does.
        is_known = bool(fact.log.family and fact.log.family.name != GENERIC)
        did_harm = ((goes_on and is_known) or was_fatal(state, fact)) and not _may_be_a_users(fact)
        return _is_a_complaint(fact) and (is_chosen or did_harm)

    return list(filter(counts, facts))


def was_fatal(state: State, fact: Fact) -> bool:
    """Whether the daemon failed right after saying it."""
    line, writer = fact.lines.last, fact.log.writer
    if writer and writer.status and writer.end and is_later(writer.end, line):
        return True
    endings = state[Runs].failures.values()
    return any(each.line is line for ending in endings for each in ending.complaints)


def _likeness(fact: Fact) -> object:
    """What the lines of one wording share, so that a failure told in several counts once."""
    return fact.log, fact.kind, *fact.fields


def _may_be_a_users(fact: Fact) -> bool:
    """Whether a job's helper says it in words that any failed call of the job's could give."""
    profile = profile_named(fact.daemon)
    return fact.profile.name == GENERIC and bool(
        profile and (profile.is_per_job or profile.is_a_users)
    )


def _is_asked_for(fact: Fact) -> bool:
    """Whether it is from a listing, a job's own log or a command's output, which someone chose."""
    line = fact.lines.last
    is_output = line.format == "stderr" and not fact.log.writer and not line.source.live
    return not fact.log.lines or line.format == JOB_EVENTS or is_output


def _is_a_complaint(fact: Fact) -> bool:
    line = fact.lines.last
    is_routine = any(each.kind == ROUTINE for each in recognise(line.message, fact.log.family))
    return not is_routine and (not fact.log.lines or bool(grade_in(line, fact.log)))


def _jobs_started(state: State) -> int:
    return max(sum(fact.lines.count for fact in state[Facts].ever(kind)) for kind in JOB_STARTS)
