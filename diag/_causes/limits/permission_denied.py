"""A path that the process needs is refused.

The process exits or keeps failing because it may not use a path, or because it rejects the path's
owner or mode itself. Any folder along the path can be the one at fault.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from diag._daemons import fact_kind, is_daemon, may_be_a_users
from diag._daemons.advice import Step
from diag._model.calls import OPENS, PATH_CALLS, Call
from diag._model.diagnosis import Confidence
from diag._model.phrases import plural
from diag._rules.cause import CONFIRMED, LIKELY, POSSIBLE, Cause, Fault, Quote, subject_of
from diag._rules.consequences import complaint, consequences, death, is_last_seen, refusal
from diag._rules.effects import DIES, Effect, Level
from diag._rules.folders import by_folder
from diag._rules.logged import current, grouped, latest, line_count, logged, logged_fault
from diag._rules.mounts import is_stored, mount_of
from diag._state.fact import Fact
from diag._state.state import State
from diag._state.trackers.facts import FATAL, Facts
from diag._state.trackers.failed_exits import FailedExits
from diag._state.trackers.failures import Failure, Failures
from diag._state.trackers.wait_chains import WaitChains

DENIED, BY_POLICY = fact_kind("permission-denied"), fact_kind("access-policy-denied")
READ_ONLY = fact_kind("read-only")
REPEATED = 3
AT_ONCE = 8  # calls between a refusal and an exit that is taken to follow from it
_REASONS = {
    "EACCES": "permission is denied",
    "EPERM": "the operation is not permitted",
    "EROFS": "the file system is read-only",
}
# What programs try on the off chance, and calls whose EPERM is a system call filter's.
_OPTIONAL = {"getxattr", "lgetxattr", "utimensat", "readlink", "readlinkat"}
_FILTERED = {"statx", "faccessat2", "openat2"}
_SAYS_READ_ONLY = re.compile(r"Read-only file system|errno\W{1,3}30\b")


def detect(state: State) -> Iterator[Fault]:
    return by_folder(_each_path(state))


def _each_path(state: State) -> Iterator[Fault]:
    failures = list(state[Failures].of(*_REASONS))
    refusals_of = Counter(_target(failure.calls.last) for failure in failures)
    for failure in failures:
        matters = _matters(state, failure) or refusals_of[_target(failure.calls.last)] >= REPEATED
        if matters and (fault := _refused(state, failure)):
            yield fault
    yield from (_logged(state, fact) for fact in current(state, DENIED))
    stored = (fact for fact in current(state, READ_ONLY) if is_stored(fact["path"]))
    for facts in grouped(stored, lambda fact: mount_of(state, fact["path"])).values():
        yield _logged_read_only(state, facts)


def _matters(state: State, failure: Failure) -> bool:
    """False for a command that a script or a build ran, and carried on after."""
    process = failure.task.process
    is_command = process.born and process.executed and not is_daemon(process.name)
    return not is_command or process.trace in state[FailedExits].failed_traces


def _target(call: Call) -> str | None:
    if call.name in ("connect", "bind"):
        return str(call.address) if call.address and call.error == "EACCES" else None
    filtered = call.name in _FILTERED and call.error == "EPERM"
    if call.name not in PATH_CALLS or call.name in _OPTIONAL or filtered:
        return None
    return call.path


def _refused(state: State, failure: Failure) -> Fault | None:
    call = failure.calls.last
    target = _target(call)
    if target is None or _found_another_way(failure, target):
        return None
    if not (confidence := _confidence(state, failure, target)):
        return None
    # Of several refusals before an exit, the last is what it could not do without.
    refused_next = (_target(later) for later in failure.after if later.error == call.error)
    if any(other not in (None, target) for other in refused_next):
        return None
    port = call.address if call.address and call.address.port else None
    subject = subject_of(state, failure.task.process, endpoint=port, path=None if port else target)
    info, end = state[WaitChains].process(subject.pid), death(state, failure)
    # A daemon that runs as root may have taken on another user just for the call.
    user = f" as {info.user}" if info and info.user not in (None, "root") else ""
    fault = Fault(
        key_suffix=target,
        does=f"cannot {_verb(call)} {target}{user}: "
        f"{_REASONS[call.error or '']}{', and it exits' if end else ''}.",
        confidence=confidence,
        evidence=[refusal(failure), *consequences(state, failure), *_by_policy(state, target)],
        subject=subject,
    )
    return _on_read_only_mount(fault) if call.error == "EROFS" else fault


def _on_read_only_mount(fault: Fault) -> Fault:
    """The fault, with advice about the mount: no owner or mode would help."""
    return replace(
        fault,
        confirm=["findmnt --target {folder}", "dmesg -T | grep -i remount"],
        fix=[
            "If the kernel made it read-only after errors, writing again can destroy data: check "
            "the device and the file system first.",
            "Otherwise mount it read-write, or allow the path in the unit's ReadWritePaths.",
        ],
        values={"read_only": True, "folder": posixpath.dirname(fault.subject.path or "")},
    )


def _verb(call: Call) -> str:
    if call.name in OPENS:
        return "write" if _writes(call) else "read"
    verbs = {"connect": "connect to", "bind": "bind to", "execve": "execute", "chdir": "enter"}
    return verbs.get(call.name, "create" if call.name.startswith("mk") else "use")


def _writes(call: Call) -> bool:
    return call.name == "creat" or call.has_flag("O_WRONLY") or call.has_flag("O_RDWR")


def _found_another_way(failure: Failure, target: str) -> bool:
    """Whether it got the same name elsewhere, or the same file in a humbler mode."""
    name, call = PurePosixPath(target).name, failure.calls.last
    return any(
        later.name == call.name
        and not later.error
        and PurePosixPath(_target(later) or "").name == name
        for later in (*failure.after, *failure.earlier[1:])  # the trace may end just before it
    )


def _confidence(state: State, failure: Failure, target: str) -> Confidence | None:
    call, said, end = failure.calls.last, complaint(failure), death(state, failure)
    named = bool(said and PurePosixPath(target).name.encode() in said.data)
    if target.startswith(("/proc/", "/sys/")):  # looked at in passing, as a rule
        return LIKELY if named and end else None
    if end and said:
        return CONFIRMED
    if end:
        return LIKELY if len(failure.after) <= AT_ONCE else None
    needed = _writes(call) or call.name in ("connect", "bind", "execve")
    if failure.calls.count >= REPEATED and (said or _writes(call)):
        return LIKELY if said else POSSIBLE
    trace = failure.task.process.trace
    ends_complaining = said and said is trace.last and not trace.source.live
    return POSSIBLE if ends_complaining or (needed and is_last_seen(failure)) else None


def _logged(state: State, fact: Fact) -> Fault:
    """The fault in a log, which states it only where the daemon then gave up."""
    path, reason = fact["path"], fact["reason"].removesuffix(" on")
    does = f"is denied access to {path or 'a file that it needs'}, and exits."
    if reason:
        does = f"rejects the permissions of {path or 'a path'}: {reason}."
    # A user's file is refused all day, and may only chance to come before a death.
    is_named = any(path and path in each.lines.last.message for each in state[Facts].ever(FATAL))
    is_a_users = may_be_a_users(fact.daemon, path) and not is_named
    fault = Fault(
        key_suffix=path,
        is_unplaced=not path,
        does=does,
        confidence=POSSIBLE if is_a_users else CONFIRMED,
        is_of_jobs=is_a_users,
        evidence=[logged(fact), *_by_policy(state, path)],
        subject=subject_of(state, fact, path=path),
        facts=[fact],
    )
    return _on_read_only_mount(fault) if _SAYS_READ_ONLY.search(fact.lines.last.message) else fault


def _logged_read_only(state: State, facts: list[Fact]) -> Fault:
    """One fault for all the paths that are refused on one file system."""
    fact, paths = latest(facts), {posixpath.join("/", each["path"]) for each in facts}
    others = f" and {plural(len(paths) - 1, 'other path')}" if len(paths) > 1 else ""
    fault = logged_fault(
        state,
        facts,
        f"cannot write {fact['path']}{others}: {_REASONS['EROFS']}.",
        key_suffix=posixpath.commonpath(list(paths)),
        confidence=CONFIRMED if line_count(facts) > 1 else LIKELY,
        subject=subject_of(state, fact, path=fact["path"]),
    )
    return _on_read_only_mount(fault)


def _by_policy(state: State, path: str | None) -> list[Quote]:
    same = [fact for fact in current(state, BY_POLICY) if path and fact["path"] == path]
    return [Quote(fact.lines.last, "a security policy refused it") for fact in same[:1]]


CAUSE = Cause(
    lookalike="A probe with a fallback, or a complaint after which the daemon carries on.",
    confirm=(
        "namei -l {path}",
        "ausearch --input-logs -m avc -ts recent",
    ),
    fix=(
        Step(
            "Find which of {path} and the folders above it shuts {process} out, and correct that "
            "one's owner or mode. Change nothing recursively, and leave a user's files to that "
            "user.",
            when="path",
        ),
        Step(
            "Correct the owner or mode of what the message names. Change nothing recursively.",
            when="!path",
        ),
        "If they are right, or the process is root, look at SELinux, AppArmor or NFS root_squash.",
    ),
    level=Level.FAILING,
    leads_to=(DIES, Effect("bad-configuration")),
)
