"""Writing again and again after EPIPE.

The other end of a pipe or connection has closed. That is final, but the process keeps the
descriptor and writes again, losing the data and often a core.
"""

from collections.abc import Iterator

from diag._daemons.advice import Step
from diag._model.phrases import fd_in_words, made_by, pace, times
from diag._rules.cause import CONFIRMED, LIKELY, Cause, Fault, Quote, subject_of
from diag._rules.effects import SPINS, Effect, Level, Tie
from diag._state.state import State
from diag._state.trackers.failures import Failures
from diag._state.trackers.listings import Listings

INSISTENT = 10  # a program may write a few more pieces of a reply before it looks at errors


def detect(state: State) -> Iterator[Fault]:
    for failure in state[Failures].of("EPIPE"):
        calls, held, process = failure.calls, failure.descriptor, failure.task.process
        closes = any(call.name == "close" and call.fd == calls.last.fd for call in failure.after)
        enough = 2 if process.trace.is_filled_by(calls.count) else INSISTENT
        if not held or failure.on_this_descriptor < enough or closes:
            continue
        file = state[Listings].file(process, held)
        yield Fault(
            key_suffix=file.kind,
            does=f"keeps writing to {fd_in_words(held.fd, file)} although its reader has gone"
            f"{pace(process.trace.rate_of(calls))}.",
            confidence=CONFIRMED if calls.count >= INSISTENT else LIKELY,
            evidence=[Quote(calls.first), Quote(calls.last, f"failed {times(calls.count)}")],
            subject=subject_of(state, process, fd=held.fd, endpoint=file.peer),
            details=made_by(calls.first, "The write"),
        )


CAUSE = Cause(
    lookalike="One EPIPE followed by a close.",
    confirm=("ls -l /proc/{pid}/fd/{fd}",),
    fix=(
        "Bring the reader back.",
        Step("If it still writes to the old descriptor, restart {process}.", restarts=True),
        "Upgrade it or report the bug: it must close the descriptor on EPIPE.",
    ),
    level=Level.FAILING,
    leads_to=(SPINS, Effect("poll-spin", Tie.THREAD)),
)
