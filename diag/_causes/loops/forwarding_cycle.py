from collections.abc import Iterator

from diag._causes.cause import CONFIRMED, LIKELY, POSSIBLE, Cause, Fault, Quote, subject_of
from diag._causes.loops.messages import cycles, logged_storms, self_loops
from diag._causes.wording import pace, series, times, who
from diag._state.state import State

ONE_SIDE = "One side cannot prove it: a flood that is forwarded one way looks the same."


def detect(state: State) -> Iterator[Fault]:
    circuits = list(cycles(state))
    for cycle in circuits:
        sends = cycle.sent.calls
        subject = subject_of(state, cycle.sent.process, endpoint=cycle.target)
        yield Fault(
            about="udp",
            summary=f"{who(subject)} and its peer at {cycle.target} forward the same messages "
            f"to each other{pace(cycle.sent.process.trace.rate_of(sends))}.",
            confidence=CONFIRMED if cycle.proof else POSSIBLE,
            evidence=[
                Quote(cycle.received.calls.last, cycle.proof or "from the host it forwards to"),
                Quote(sends.last, f"forwarded {times(sends.count)}"),
            ],
            subject=subject,
            details=[] if cycle.proof else [f"{ONE_SIDE} Check where the peer forwards."],
        )
    storms = logged_storms(state)
    if (len(storms) > 1 or (storms and circuits)) and not any(self_loops(state)):
        hosts = series(forwarding.fields.get("host", "?") for forwarding, _ in storms)
        yield Fault(
            about="udp",
            summary=f"Daemons forward to {hosts} and handle the same messages again and again"
            f"{pace(storms[0][1].lines.rate)}: they forward to each other.",
            confidence=LIKELY,
            evidence=[Quote(fact.lines.last) for pair in storms[:2] for fact in pair],
            subject=subject_of(state, storms[0][0]),
        )


CAUSE = Cause(
    id="forwarding-cycle",
    title="Two processes forward the same messages to each other",
    explanation="Each passes on what it receives to the other, so no message ever leaves and both "
    "run at full CPU, however small the real load.",
    lookalike="One-way forwarding, and request and reply.",
    confirm=("ss -uanp",),
    fix=("Stop the forwarding in one of the two directions; both then fall quiet.",),
    detect=detect,
    rank=10,
)
