"""A long time in which a thread made no call."""

from collections.abc import Iterator, Sequence

from diag._model.calls import FUTEXES, SLEEPS
from diag._model.phrases import duration, who
from diag._rules.cause import Fault, Quote, subject_of
from diag._rules.clue import Clue, Sign, has_fault_in
from diag._rules.excerpts import is_excerpt, may_be_pasted
from diag._rules.stuck_calls import LONG
from diag._rules.waiting import IN_THE_KERNEL, Oddness, waiting_by_name
from diag._state.state import State
from diag._state.tasks import Trace
from diag._state.trackers.recent_calls import RecentCalls, Silence

# Nobody asks strace for these, so a trace with one of them is unlikely to leave calls out.
_UNASKED_FOR = FUTEXES | SLEEPS | {"brk", "mprotect", "rt_sigaction", "rt_sigprocmask", "getpid"}
_REASONS = "It was computing, waiting for memory or a mapped file, or stopped"


def detect(state: State, faults: Sequence[Fault]) -> Iterator[Clue]:
    for trace, silence in state[RecentCalls].silences.items():
        seconds, before, after = silence
        if has_fault_in(faults, before.source) or not _stands_out(state, trace, silence):
            continue
        subject = subject_of(state, trace.process_of(before.tid))
        summary = f"{who(subject)} made no call for {duration(seconds)} after {before.name}. "
        if before.duration is None and (waiting := waiting_by_name(before)) != IN_THE_KERNEL:
            summary += f"That call was probably waiting for {waiting.what}; strace -T would tell."
        else:
            summary += f"{_REASONS}{'' if trace.source.live else ', or calls were filtered out'}."
        yield Clue(
            key=f"silence:{before.name}",
            summary=summary,
            evidence=[Quote(before, "then nothing"), Quote(after, f"{duration(seconds)} later")],
            signs=Sign.NONE,
            subject=subject,
        )


def _stands_out(state: State, trace: Trace, silence: Silence) -> bool:
    before = silence.before
    waiting = waiting_by_name(before) if before.duration is None else IN_THE_KERNEL
    if waiting.oddness is Oddness.IDLE or silence.seconds < (trace.seconds or 0) / 2:
        return False
    if is_excerpt(state):
        return True
    if waiting != IN_THE_KERNEL and waiting.oddness is Oddness.UNSURE:
        is_telling = may_be_pasted(trace) and before is not trace.first
    else:
        is_telling = trace.source.live or may_be_pasted(trace) or _is_unfiltered(trace)
    return is_telling and silence.seconds >= LONG


def _is_unfiltered(trace: Trace) -> bool:
    return not _UNASKED_FOR.isdisjoint(trace.counts)
