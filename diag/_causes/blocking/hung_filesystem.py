"""A file system has stopped answering.

Calls on paths should never block. When an NFS, Lustre or FUSE server goes away they sleep, often
beyond the reach of signals, or fail with ESTALE again and again.
"""

import re
from collections.abc import Iterator

from diag._daemons import fact_kind, kinds, recognise
from diag._daemons.advice import Step
from diag._model.calls import OPENS, PATH_CALLS, READS, SYNCS, WRITES
from diag._model.diagnosis import Confidence, Subject
from diag._model.phrases import duration
from diag._model.snapshots import Mount
from diag._rules.cause import CONFIRMED, LIKELY, POSSIBLE, Cause, Fault, Quote, Urgency, subject_of
from diag._rules.consequences import path_of, refusal
from diag._rules.effects import DIES, DRAINS, STALLS, STRANDS_JOBS, Effect, Level, Tie
from diag._rules.hung_tasks import hung_tasks
from diag._rules.logged import current, host_of, host_ties, logged, urgency_of
from diag._rules.mounts import is_remote, is_stored, mount_of
from diag._rules.stuck_calls import (
    LONG,
    Pending,
    pasted_threads,
    pending_calls,
    stuck_outside_calls,
)
from diag._state.state import State
from diag._state.trackers.cluster import Cluster
from diag._state.trackers.failures import Failures
from diag._state.trackers.listings import Listings
from diag._state.trackers.wait_chains import WaitChains
from diag._state.trackers.waits import Waits

HUNG, HOOK_FAILED = fact_kind("filesystem-hung"), fact_kind("hook-failed")
LINES_EACH = 20
LONG_SYNC = 30  # seconds
REPEATED = 3  # ESTALE once or twice is a file that another client replaced
_NO_SERVER = ("ETIMEDOUT", "EHOSTDOWN", "ENOTCONN", "ESHUTDOWN", "ECONNABORTED")
_FILE_ONLY = SYNCS | {"getdents", "getdents64", "fstat", "fstat64", "fstatfs", "ftruncate"}
_REMOTE_WAIT = re.compile(
    r"\b_*(rpc_wait|rpc_execute|nfs4?_|request_wait_answer|fuse_(?!dev)|ptlrpc_|ll_|ceph_|cifs_"
    r"|cxiWait|autofs4?_wait|p9_client)"
)
_FOR_A_LOCK = re.compile(r"setlk|_flock|nlmclnt_")  # it is the holder that keeps it waiting
_NOT_STORAGE = re.compile(r"vfork|kernel_clone|do_fork|refrigerator|pipe_|fifo_open|_partner|tty_")
_PATH = re.compile(r"(?<![\w.])/[\w./@+-]+")
_WHEN_STALE: list[str | Step] = [
    "Check the export on the server: once it is as it was, the handles may work again.",
    "Mounting it afresh fails every job that has files open there, so let those finish first.",
    Step("Then remount it, and restart {process}.", restarts=True),
]
_REMOUNT = [*_WHEN_STALE[:2], "Then remount it."]
_FAILS_SCRIPTS = (Effect("hook-failed", Tie.HOST | Tie.PROCESS), DRAINS)
_OR_FIFO = "A FIFO would block in the same way; the kernel stack tells them apart."
_READ_THE_STACK = (
    "Read the call trace that the kernel logged with it, which names the file system or driver "
    "that holds the task. Bring that server or device back."
)


def detect(state: State) -> Iterator[Fault]:
    seen = list(_blocked(state)) or list(_in_kernel(state))
    seen += [*_stale(state), *_given_up(state)]
    yield from (*seen, *_asked(state), *_in_scripts(state))
    yield from _logged(state, is_seen=bool(seen))


def _place(
    state: State, path: str | None, *, is_stale: bool = False
) -> tuple[str, str, list[Quote]]:
    """The key, the words and the evidence for the file system that `path` is on."""
    mount = mount_of(state, path)
    # A stale path under a local disk leads through a link, or to a mount that was not listed.
    if mount and not (is_stale and _is_local(mount)):
        origin = " from ".join(filter(None, (mount.type, mount.device)))
        return mount.path, f"mounted on {mount.path} ({origin})", [Quote(mount, "its mount")]
    top = "/".join((path or "").split("/")[:3])
    return top, "that holds it" if path else "behind it", []


def _is_local(mount: Mount) -> bool:
    return not is_remote(mount) and (mount.path == "/" or mount.device.startswith("/dev/"))


def _blocked(state: State) -> Iterator[Fault]:
    for pending in pending_calls(state):
        if (confidence := _confidence(state, pending)) is None:
            continue
        call, subject = pending.call, pending.subject(state)
        key, place, proof = _place(state, subject.path)
        target = subject.path or (f"fd {call.fd}" if call.fd >= 0 else "a file")
        yield Fault(
            key_suffix=key,
            does=f"is stuck in {call.name} on {target}: the file system {place} is not answering.",
            confidence=confidence,
            evidence=[*pending.quotes(), *proof],
            subject=subject,
            details=[_OR_FIFO] if confidence is POSSIBLE else [],
            values={"remote": confidence is CONFIRMED or is_remote(mount_of(state, subject.path))},
        )


def _confidence(state: State, pending: Pending) -> Confidence | None:
    call, path = pending.call, pending.call.path or pending.file.path
    seen = pending.thread or state[WaitChains].process(pending.pid)
    uninterruptible = bool(seen and seen.state == "D")
    if not (pending.is_stuck or (uninterruptible and not call.source.live)):
        return None
    if _FOR_A_LOCK.search(pending.kernel):
        return None
    if _REMOTE_WAIT.search(pending.kernel):
        return CONFIRMED
    if _NOT_STORAGE.search(pending.kernel) or (path and not is_stored(path)):
        return None
    if call.source.live and pending.thread and not uninterruptible:
        return None
    if call.name in _FILE_ONLY or (call.name in PATH_CALLS and call.name not in OPENS):
        # Writing back much data takes a while on a sound disk.
        return None if call.name in SYNCS and 0 < (pending.seconds or 0) < LONG_SYNC else LIKELY
    moves_data = pending.file.kind == "file" and call.name in READS | WRITES
    if not (moves_data or call.name in OPENS):
        return None
    is_no_fifo = call.has_flag("O_DIRECTORY") or call.has_flag("O_NONBLOCK")
    if uninterruptible or is_no_fifo or is_remote(mount_of(state, path)):
        return LIKELY
    may_be_idle = call.name in READS or re.search(r"(?i)fifo|pipe|^(/var)?/run/|^/tmp/", path or "")
    return None if may_be_idle or not path or "/" not in path else POSSIBLE


def _in_kernel(state: State) -> Iterator[Fault]:
    """Threads that are in no traced call: pasted stacks, and faults on a mapped file."""
    for thread, kernel in (*stuck_outside_calls(state), *pasted_threads(state)):
        found = re.search(rf"{_REMOTE_WAIT.pattern}\w*", kernel)
        if found and not _FOR_A_LOCK.search(kernel):
            yield Fault(
                does=f"is waiting in the kernel, in {found[0]}, "
                "for a file system's server to answer.",
                confidence=LIKELY,
                evidence=[Quote(thread, "in the kernel")],
                subject=subject_of(state, thread),
                values={"remote": True},
            )


def _stale(state: State) -> Iterator[Fault]:
    failures = list(state[Failures].of("ESTALE"))
    if sum(failure.calls.count for failure in failures) < REPEATED:
        return
    for failure in failures:
        call, process = failure.calls.last, failure.task.process
        path = path_of(state, failure)
        if call.name == "open_by_handle_at" or (path and not is_stored(path)):
            continue
        if call.path and any(c.path == call.path and not c.error for c in failure.after):
            continue
        key, place, proof = _place(state, path, is_stale=True)
        yield Fault(
            key_suffix=key,
            does=f"keeps getting stale file handles for {path or f'fd {call.fd}'}: "
            f"the server no longer knows the file system {place}.",
            confidence=LIKELY,
            evidence=[refusal(failure), *proof],
            subject=subject_of(state, process, path=path),
            fix=_WHEN_STALE,
        )


def _given_up(state: State) -> Iterator[Fault]:
    """Calls that waited long for a file server and then failed, as on a soft mount."""
    for wait in state[Waits].slow.values():
        call, process, seconds = wait.longest, wait.task.process, wait.longest.duration or 0
        if seconds < LONG or not call.error:
            continue
        path = call.path or state[Listings].file(process, wait.descriptor).path
        is_remote_error = call.error == "EIO" and is_remote(mount_of(state, path))
        if is_stored(path) and (call.error in _NO_SERVER or is_remote_error):
            key, place, proof = _place(state, path)
            yield Fault(
                key_suffix=key,
                does=f"waited {duration(seconds)} in {call.name} on {path}, and then got "
                f"{call.error}: the file system {place} is not answering.",
                confidence=LIKELY,
                evidence=[Quote(call, f"took {duration(seconds)}"), *proof],
                subject=subject_of(state, process, path=path),
            )


def _in_scripts(state: State) -> Iterator[Fault]:
    """Stale handles in the output of a site's script that failed."""
    for fact in current(state, HOOK_FAILED):
        for said in recognise(fact["reason"]):
            if kinds()[said.kind] is HUNG:
                # The first may be that of the command which complains.
                path = next(reversed(_PATH.findall(fact["reason"].partition("Stale")[0])), None)
                key, place, proof = _place(state, path, is_stale=True)
                yield Fault(
                    key_suffix=key,
                    is_unplaced=not is_remote(mount_of(state, path)),
                    summary=f"A script of the site's gets a stale file handle"
                    f"{f' for {path}' if path else ''}: the server no longer knows the file "
                    f"system {place}.",
                    confidence=LIKELY,
                    evidence=[logged(fact), *proof],
                    subject=subject_of(state, fact, path=path),
                    facts=[fact],
                    fix=_REMOUNT,
                    values={"stale": True},
                    leads_to=_FAILS_SCRIPTS,
                )


def _asked(state: State) -> Iterator[Fault]:
    """Mounts that failed when `diag check` asked them."""
    said = [fact["reason"] for fact in current(state, HOOK_FAILED)]
    said += [node.reason or "" for node in state[Cluster].nodes]
    for mount in (row for row in state[Listings].rows(Mount) if row.state):
        is_named = any(
            re.search(rf"(?<![\w.-]){re.escape(mount.path)}(?![\w-])", text) for text in said
        )
        is_stale, is_silent = mount.state == "ESTALE", mount.state == "silent"
        does = "gives stale file handles" if is_stale else "is not answering"
        yield Fault(
            key_suffix=mount.path,
            summary=f"The file system mounted on {mount.path} ({mount.type} from {mount.device}) "
            f"{does}.",
            # A busy server can take that long.
            confidence=CONFIRMED if not is_silent else LIKELY if is_named else POSSIBLE,
            evidence=[Quote(mount)],
            subject=Subject(path=mount.path),
            fix=_REMOUNT if is_stale else [],
            values={"remote": True, "stale": is_stale},
            leads_to=_FAILS_SCRIPTS if is_named else (),
        )


def _logged(state: State, *, is_seen: bool) -> Iterator[Fault]:
    """The faults in logs. `is_seen` says that a trace or a stack has shown one too."""
    for fact in current(state, HUNG):
        server, path, urgency = fact["server"], fact["path"], urgency_of(state, fact)
        is_over = urgency >= Urgency.QUIET
        # One stale handle counts only if the input shows little else.
        is_all = not state.traces and fact.log.lines <= LINES_EACH * fact.lines.count
        if fact.lines.count < REPEATED and not (is_seen or server) and (is_over or not is_all):
            continue
        what = f"The file server {server}" if server else f"The file system of {path or 'a file'}"
        trouble = "is not answering" if server else "gives stale file handles"
        yield Fault(
            key_suffix=server or _place(state, path, is_stale=True)[0],
            is_unplaced=is_seen,
            summary=f"{what} {'failed for a time' if is_over else trouble}.",
            confidence=CONFIRMED if server else LIKELY,
            evidence=[logged(fact)],
            subject=subject_of(state, None if server else fact, host=server, path=path),
            facts=[fact],
            fix=[] if server else _WHEN_STALE,
            values={"remote": not is_over},
            ties=host_ties([host_of(state, fact)]),
        )
    for task in hung_tasks(state):
        if task.device:
            continue
        why = "which most often means storage" if not task.frame else "on a network file system"
        yield Fault(
            is_unplaced=True,
            summary=f"The kernel found {task.name or 'a task'} blocked for minutes, {why} that is "
            "not answering.",
            confidence=LIKELY if task.frame else POSSIBLE,
            evidence=task.evidence,
            subject=Subject(process=task.name, pid=task.fact.number("pid")),
            facts=[task.fact],
            confirm=["dmesg -T | grep -A25 'blocked for more'"],
            fix=[] if task.frame else [_READ_THE_STACK],
            ties=host_ties([host_of(state, task.fact)]),
        )


CAUSE = Cause(
    lookalike="A capture that ends in the middle of a call, or the opening of a FIFO.",
    confirm=(
        "cat /proc/{pid}/task/*/stack",
        "dmesg -T | grep -iE 'not responding|blocked for more|lustre'",
    ),
    fix=(
        "Bring back the file server, the route to it or the device; the process goes on when it "
        "answers. Restarting it only hangs it again, and so may your shell if you list that path.",
        Step(
            "A forced unmount loses unwritten data and fails every job that uses the mount. Only "
            "if the server is gone for good, force it (umount -f, then -l).",
            when="remote",
        ),
    ),
    level=Level.HALTED,
    leads_to=(
        DIES,
        STALLS,
        STRANDS_JOBS,
        Effect("deadlock"),
        Effect("file-lock-wait", Tie.THREAD | Tie.PATH),
        Effect("io-error", Tie.PATH),
        Effect("slow-storage", Tie.PROCESS | Tie.PATH),
    ),
)
