"""A call that fails every time, with nothing tried in its place."""

from collections.abc import Iterator, Sequence

from diag._model.calls import Call
from diag._model.phrases import duration, made_by, who
from diag._model.source import seconds_between
from diag._rules.cause import Fault, Quote, subject_of
from diag._rules.clue import Clue, Sign, has_fault_in
from diag._rules.consequences import failure_in_words, key_of_failure, target_of
from diag._rules.excerpts import is_excerpt
from diag._state.errors import is_an_answer, is_harmless
from diag._state.identity import is_command
from diag._state.state import State
from diag._state.tally import Tally, counted
from diag._state.tasks import Trace
from diag._state.trackers.recent_calls import KEPT, RecentCalls

REPEATED, REPEATED_IN_AN_EXCERPT = 5, 2
NEXT_TRY = 4  # calls within which a program tries its second choice
PERSISTENT = 1.0  # seconds
PATIENCE = 3  # times the usual pause between two tries, after which it has stopped trying


def detect(state: State, faults: Sequence[Fault]) -> Iterator[Clue]:
    is_short = is_excerpt(state)
    for trace, recent in state[RecentCalls].calls.items():
        if has_fault_in(faults, trace.source):
            continue
        for streak in _streaks(list(recent)):
            task = trace.tasks.get(streak.last.tid)
            if task and is_command(task.process):
                continue
            is_repeated = streak.count >= REPEATED_IN_AN_EXCERPT
            if (is_short and is_repeated) or (not is_short and _persists(trace, streak)):
                yield _clue(state, trace, streak)


def _streaks(calls: list[Call]) -> list[Tally[Call]]:
    """The failures of each call on each target since it, or a second choice, last worked."""
    failing = {call.name for call in calls if call.error and not is_harmless(call)}
    streaks: dict[tuple[str, str], Tally[Call]] = {}
    for at, call in enumerate(calls):
        if call.name not in failing or call.result is None:
            continue
        key = (call.name, target_of(call))
        if not call.error or _has_second_choice(call, calls[at + 1 : at + 1 + NEXT_TRY]):
            streaks.pop(key, None)
        elif not is_harmless(call):
            streaks[key] = counted(streaks.get(key), call)
    return list(streaks.values())


def _has_second_choice(call: Call, following: list[Call]) -> bool:
    is_a_search = bool(call.path or call.address)
    return is_a_search and any(each.name == call.name and not each.error for each in following)


def _persists(trace: Trace, streak: Tally[Call]) -> bool:
    if streak.count < REPEATED or is_an_answer(streak.last) or not trace.last:
        return False
    span, since = streak.seconds, seconds_between(streak.last, trace.last)
    if span is None or since is None:
        span, since = streak.last.line - streak.first.line, trace.last.line - streak.last.line
    elif span < PERSISTENT and streak.count * 10 < min(trace.calls, KEPT):
        return False
    return since <= PATIENCE * span / (streak.count - 1)


def _clue(state: State, trace: Trace, streak: Tally[Call]) -> Clue:
    call = streak.last
    process = trace.process_of(call.tid)
    subject = subject_of(state, process, endpoint=call.address, path=call.path)
    span = f", in {duration(streak.seconds or 0)}" if (streak.seconds or 0) >= PERSISTENT else ""
    tries = f"The last {streak.count:,} tries all failed{span}."
    summary = f"{who(subject)} keeps getting {failure_in_words(call)}. {tries}"
    return Clue(
        key=key_of_failure(call),
        summary=" ".join([summary, *made_by(streak.with_stack, "The call")]),
        evidence=[Quote(call, "fails every time")],
        signs=Sign.ONGOING | Sign.REPEATED,
        count=streak.count,
        subject=subject,
    )
