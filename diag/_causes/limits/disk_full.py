from collections.abc import Iterator

from diag._causes.cause import CONFIRMED, Cause, Fault, Quote, subject_of
from diag._causes.wording import times, who
from diag._state.state import State
from diag._state.trackers.facts import Facts
from diag._state.trackers.failures import Failures
from diag._state.trackers.listings import Listings


def detect(state: State) -> Iterator[Fault]:
    for failure in state[Failures].of("ENOSPC", "EDQUOT"):
        call, process = failure.calls.first, failure.task.process
        file = failure.descriptor and state[Listings].file(process, failure.descriptor)
        path = call.path or (file.path if file else None)
        if not (file or path) or path == "/dev/full":
            continue
        subject = subject_of(state, process, path=path)
        reason = "the quota is used up" if call.error == "EDQUOT" else "the file system is full"
        yield Fault(
            about="space",
            summary=f"{who(subject)} cannot write {path or f'to fd {call.fd}'}: {reason}.",
            confidence=CONFIRMED,
            evidence=[Quote(call, f"failed {times(failure.calls.count)}")],
            subject=subject,
        )
    for fact in state[Facts].of("disk-full"):
        subject = subject_of(state, fact, path=fact.fields.get("path"))
        yield Fault(
            about="space",
            summary=f"{who(subject)} cannot write {subject.path or 'a file'}: no space is left.",
            confidence=CONFIRMED,
            evidence=[Quote(fact.lines.last, f"logged {times(fact.lines.count)}")],
            subject=subject,
        )


CAUSE = Cause(
    id="disk-full",
    title="A file system or quota is full",
    explanation="Writes fail with ENOSPC or EDQUOT: the blocks or the inodes have run out.",
    lookalike="inotify's ENOSPC, which means that the watches have run out.",
    confirm=("df -h {path}; df -i {path}",),
    fix=("Free space or inodes on that file system, and stop whatever filled it.",),
    detect=detect,
    rank=20,
)
