"""I/O or polling on a closed descriptor.

The process reads, writes or polls a number that is closed, and gets EBADF or POLLNVAL. The data is
lost, and once the number is reused it will reach the wrong object.
"""

from collections.abc import Iterator

from diag._daemons.advice import Step
from diag._model.calls import WRITES
from diag._model.diagnosis import Confidence
from diag._model.files import STREAMS
from diag._model.phrases import made_by, pace, times
from diag._rules.cause import CONFIRMED, LIKELY, POSSIBLE, Cause, Fault, Quote, quoted, subject_of
from diag._rules.effects import DIES, Effect, Level, Tie
from diag._state.state import State
from diag._state.trackers.bad_descriptors import USES, BadDescriptors, Misuse

REPEATED = 3


def detect(state: State) -> Iterator[Fault]:
    for misuse in state[BadDescriptors].closed.values():
        if not (confidence := _confidence(misuse)):
            continue
        calls, closure = misuse.calls, misuse.closure
        close, file = (closure.call, closure.descriptor.file) if closure else (None, None)
        fd = misuse.fd if misuse.fd >= 0 else None
        target = "a descriptor" if fd is None else f"fd {fd}"
        target += f" ({STREAMS[fd]})" if fd in STREAMS else ""
        was = f" It was {file}." if file and file.kind != "unknown" else ""
        yield Fault(
            key_suffix=f"fd{fd}" if fd in STREAMS else "other",
            does=f"calls {calls.first.name} on {target}, which is closed"
            f"{pace(misuse.task.process.trace.rate_of(calls))}.{was}",
            confidence=confidence,
            evidence=[*quoted(close, "closed here"), Quote(calls.first, times(calls.count))],
            subject=subject_of(state, misuse.task.process, fd=fd, path=file.path if file else None),
            details=made_by(close, "The close") if close else [],
        )


def _confidence(misuse: Misuse) -> Confidence | None:
    call, count, trace = misuse.calls.first, misuse.calls.count, misuse.task.process.trace
    is_all = trace.is_filled_by(count)
    if misuse.held and (misuse.held.opened or misuse.held.listed) and call.error:
        return None  # open, but not for this
    if call.name not in USES:
        return POSSIBLE if misuse.closure and trace.is_filled_by(1) else None
    if count >= REPEATED or (count == 2 and (misuse.closure or is_all)):
        return CONFIRMED if misuse.closure or count >= REPEATED else LIKELY
    # One EBADF is how many programs wake a thread at shutdown.
    if is_all or (misuse.closure and call.name in WRITES):
        return LIKELY if misuse.closure else POSSIBLE
    return None


CAUSE = Cause(
    lookalike="A sweep over all numbers before exec, and probes that ask whether one is open.",
    confirm=("ls -l /proc/{pid}/fd/{fd}",),
    fix=(
        "In the code, give each descriptor one owner, who forgets the number on closing it.",
        Step(
            "Meanwhile restart {process}, with descriptors 0, 1 and 2 open (on /dev/null if need "
            "be).",
            restarts=True,
        ),
    ),
    level=Level.FAILING,
    leads_to=(DIES, Effect("poll-spin", Tie.THREAD)),
)
