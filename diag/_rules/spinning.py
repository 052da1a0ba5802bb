"""What the causes that are about one spinning thread share."""

import re
from itertools import pairwise

from diag._model.calls import WRITES, Call
from diag._model.phrases import fd_in_words, made_by, pace
from diag._rules.cause import CONFIRMED, LIKELY, Fault, Quote, Urgency, subject_of
from diag._rules.effects import thread_tie
from diag._state.state import State
from diag._state.trackers.listings import Listings
from diag._state.trackers.spins import Spin

FEWEST_FOR_A_RATE = 10  # turns
SLOWEST_CALL = 0.001  # seconds that a call takes under a tracer, unless it waits
SHORT_SLEEP = 0.01  # seconds; programs that check and sleep seldom sleep less
RECURRING = 4  # times that each different line is logged by a loop that gets nowhere

_TIME_OF_DAY = re.compile(rb"\d\d:\d\d:\d\d(?:[.,]\d+)?")


def is_back_to_back(spin: Spin, turns: list[Call], *, leeway: float = SHORT_SLEEP) -> bool:
    """False if each turn has `leeway` seconds to sleep or compute unseen, or a filter hides it."""
    apart = _turn_times(turns)
    if not apart:
        return not spin.trace.is_filtered
    leeway = 0 if spin.trace.is_filtered else leeway
    # The quickest turns, because on a loaded host many wait for a CPU.
    return apart[len(apart) // 10] < max(leeway, SLOWEST_CALL * len(spin.sample) / len(turns))


def _turn_times(turns: list[Call]) -> list[float]:
    return sorted(b.time - a.time for a, b in pairwise(turns) if a.time and b.time)


def logged_lines(spin: Spin) -> list[bytes | None]:
    """What it logged, without time stamps; None for a line that the tracer cut short."""
    writes = (call for call in spin.sample if call.name in WRITES and not call.error)
    return [
        _TIME_OF_DAY.sub(b"", call.data) if len(call.data) == call.result else None
        for call in writes
    ]


def says_new_things(lines: list[bytes | None]) -> bool:
    return len(set(lines)) * RECURRING > len(lines)


def describe_fd(state: State, spin: Spin, fd: int) -> str:
    file = state[Listings].file(spin.process, spin.process.table.open.get(fd))
    return fd_in_words(fd, file)


def spin_fault(
    state: State,
    spin: Spin,
    *,
    key_suffix: str,
    does: str,
    turns: list[Call],
    evidence: list[Quote],
    fd: int | None = None,
) -> Fault:
    """The fault of a spinning thread. `turns` has one call for each turn in the spin's sample."""
    # The median, because the sample may span a pause in sampling.
    apart = _turn_times(turns)
    usual = apart[len(apart) // 2] if len(apart) > FEWEST_FOR_A_RATE else 0
    return Fault(
        key_suffix=key_suffix,
        does=f"{does}{pace(1 / usual if usual > 0 else None)}.",
        confidence=CONFIRMED if spin.is_long else LIKELY,
        evidence=evidence,
        subject=subject_of(state, spin.process, fd=fd),
        urgency=Urgency.LATENT if spin.ended else Urgency.NOW,
        details=made_by(next((call for call in turns if call.stack), turns[0]), "The call"),
        ties={thread_tie(spin.trace.source, spin.tid)},
    )
