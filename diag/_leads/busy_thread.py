"""A thread that never rests, where that cannot be told from work."""

from collections.abc import Iterator, Sequence

from diag._daemons import is_daemon
from diag._model.calls import MULTIPLEXERS
from diag._model.diagnosis import Subject
from diag._model.phrases import duration, who
from diag._rules.busy_threads import BusyThread, busy_in_listings, busy_threads
from diag._rules.cause import Fault, Quote, subject_of
from diag._rules.clue import Clue, Sign
from diag._rules.effects import thread_tie
from diag._rules.spinning import logged_lines
from diag._rules.stuck_calls import LONG
from diag._state.state import State
from diag._state.trackers.spins import Spins

_OR_WORK = "That may be its work, or a loop."


def detect(state: State, faults: Sequence[Fault]) -> Iterator[Clue]:
    yield from _silent(state)
    yield from _listed(state)
    yield from _never_waiting(state, faults)


def _clue(subject: Subject, does: str, evidence: list[Quote]) -> Clue:
    return Clue(
        key=f"busy-thread:{subject.process or 'process'}",
        summary=f"{who(subject)} {does}",
        evidence=evidence,
        signs=Sign.ONGOING,
        subject=subject,
    )


def _silent(state: State) -> Iterator[Clue]:
    threads = busy_threads(state)
    # Only one thread of a process is sampled, so it speaks for the others.
    settled = {each.thread.pid for each in threads if each.is_spinning or _is_at_work(state, each)}
    for busy in (each for each in threads if each.thread.pid not in settled):
        silent = f"has made no system call for {duration(busy.seconds)} in thread {busy.thread.tid}"
        why = (
            f"which got only {duration(busy.cpu_seconds)} on a CPU: the host is overloaded, or the "
            "process is throttled."
            if busy.is_starved
            else f"which is computing{busy.place}. {_OR_WORK}"
        )
        yield _clue(subject_of(state, busy.thread), f"{silent}, {why}", busy.quotes())


def _is_at_work(state: State, busy: BusyThread) -> bool:
    targets = state.captures.values()
    is_a_job = any(is_daemon(each.process) for each in targets) and not busy.is_in_a_daemon
    return is_a_job or (busy.is_calculating and not busy.waiter)


def _listed(state: State) -> Iterator[Clue]:
    for info in busy_in_listings(state):
        does = f"uses a full core, and the trace shows no calls. {_OR_WORK}"
        yield _clue(subject_of(state, info), does, [Quote(info, "busy")])


def _never_waiting(state: State, faults: Sequence[Fault]) -> Iterator[Clue]:
    """Threads that look for events without waiting, and compute or log in between."""
    explained = {tie for fault in faults for tie in fault.ties}
    for spin in state[Spins].spins:
        looks = [call for call in spin.sample if call.name in MULTIPLEXERS and call.timeout == 0]
        if not looks or spin.ended or thread_tie(spin.trace.source, spin.tid) in explained:
            continue
        # Lines that can be read show progress, and a pass over a long queue takes some seconds.
        seconds, lines = spin.calls.seconds or 0, logged_lines(spin)
        if spin.is_long and seconds and (not lines or (None in lines and seconds >= LONG)):
            does = (
                f"has not waited for {duration(seconds)}, and is busy between calls of "
                f"{looks[-1].name} with a zero time-out. {_OR_WORK}"
            )
            yield _clue(subject_of(state, spin.process), does, [Quote(looks[-1], "no real wait")])
