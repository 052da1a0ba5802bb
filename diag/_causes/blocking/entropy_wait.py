"""Blocked until the kernel has gathered entropy.

getrandom and /dev/random wait until the kernel's generator is seeded, which can take minutes on a
virtual or diskless node that has just booted.
"""

from collections.abc import Iterator

from diag._daemons import fact_kind
from diag._model.calls import READS, Call
from diag._model.diagnosis import Confidence, Subject
from diag._model.phrases import duration
from diag._rules.cause import CONFIRMED, LIKELY, POSSIBLE, Cause, Fault, Quote, Urgency, subject_of
from diag._rules.effects import Effect, Level
from diag._rules.logged import current, logged, urgency_of
from diag._rules.stuck_calls import pasted_threads, pending_calls
from diag._state.state import State
from diag._state.trackers.listings import Listings
from diag._state.trackers.waits import Waits

TOO_EARLY = fact_kind("entropy-wait")
DEVICE = "/dev/random"
NOTICEABLE = 2.0  # seconds in all, for waits that did end


def detect(state: State) -> Iterator[Fault]:
    for stuck in pending_calls(state):
        if (stuck.is_stuck or stuck.ends_input) and _needs_entropy(stuck.call, stuck.file.path):
            doing = f"is blocked in {_spelled(stuck.call)}"
            yield _fault(stuck.subject(state), doing, stuck.confidence, stuck.quotes())
    for wait in state[Waits].slow.values():
        call, process = wait.longest, wait.task.process
        path = state[Listings].file(process, wait.descriptor).path
        if wait.seconds >= NOTICEABLE and _needs_entropy(call, path):
            doing = f"waited {duration(wait.seconds)} in {_spelled(call)}"
            quote = Quote(call, f"took {duration(call.duration or 0)}")
            yield _fault(subject_of(state, process, path=path), doing, CONFIRMED, [quote])
    if interrupted := state[Waits].interrupted.get("getrandom"):
        call, task = interrupted
        quote = Quote(call, "only a wait can be interrupted")
        yield _fault(subject_of(state, task.process), "was blocked in getrandom", LIKELY, [quote])
    for thread, kernel in pasted_threads(state):
        if "wait_for_random_bytes" in kernel:
            subject = subject_of(state, thread)
            yield _fault(subject, "is blocked", LIKELY, [Quote(thread, "in the kernel")])
    # Most boots log a read or two before the pool is ready; a log that ends so is still waiting.
    for fact in current(state, TOO_EARLY):
        if urgency_of(state, fact) is Urgency.NOW:
            subject = Subject(process=fact["name"] or None)
            yield _fault(subject, "asked for random bytes too early", POSSIBLE, [logged(fact)])


def _needs_entropy(call: Call, path: str | None) -> bool:
    if call.name == "getrandom":
        return not call.has_flag("GRND_NONBLOCK") and not call.has_flag("GRND_INSECURE")
    # An entropy daemon waits for room in the pool, and that is no fault.
    reads = call.name in READS or any("IN" in ways for ways in call.awaited.values())
    is_alone = len(call.awaited) == 1 and f"<{DEVICE}" in call.args
    return reads and (path == DEVICE or is_alone)


def _spelled(call: Call) -> str:
    return call.name if call.name == "getrandom" else f"{call.name} on {DEVICE}"


def _fault(subject: Subject, doing: str, confidence: Confidence, evidence: list[Quote]) -> Fault:
    return Fault(
        does=f"{doing}: the kernel has not gathered enough entropy.",
        confidence=confidence,
        evidence=evidence,
        subject=subject,
    )


CAUSE = Cause(
    lookalike="A getrandom that returns at once, or one with GRND_NONBLOCK.",
    confirm=(
        "dmesg | grep 'crng init'",
        "cat /proc/sys/kernel/random/entropy_avail",
    ),
    fix=("Give the machine a source: virtio-rng, rngd, or the boot option random.trust_cpu=on.",),
    level=Level.HALTED,
    leads_to=(Effect("deadlock"),),
)
