"""diag tells a cluster administrator why a daemon is sick.

The names here are the whole Python interface; modules that begin with an underscore are private.
"""

import os
from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from diag._model.diagnosis import (
    CallCount,
    Capture,
    Confidence,
    Configuration,
    Cycle,
    Daemon,
    DaemonState,
    Diagnosis,
    Evidence,
    Finding,
    Input,
    Lead,
    ListedNodes,
    NodeGroup,
    NodeState,
    Severity,
    StackFrame,
    Subject,
    TimeSpent,
    Verdict,
)
from diag._model.errors import DiagError
from diag._model.texts import as_printed as _as_printed

__all__ = [
    "CallCount",
    "Capture",
    "Confidence",
    "Configuration",
    "Cycle",
    "Daemon",
    "DaemonState",
    "DiagError",
    "Diagnosis",
    "Evidence",
    "Finding",
    "Input",
    "Lead",
    "ListedNodes",
    "NodeGroup",
    "NodeState",
    "Severity",
    "StackFrame",
    "Subject",
    "TimeSpent",
    "Verdict",
    "analyze",
    "attach",
    "check",
]

_Path = str | os.PathLike[str]


def analyze(
    paths: _Path | Iterable[_Path],
    *,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
) -> Diagnosis:
    """Diagnose files and folders together. Raises DiagError if nothing in them can be used."""
    from diag._diagnose import diagnose
    from diag._readers import read_paths

    paths = [paths] if isinstance(paths, str | os.PathLike) else paths
    return _as_printed(diagnose(read_paths(paths, since=since, until=until, in_runs=True)))


def attach(
    pid: int | str,
    *,
    duration: float = 10.0,
    backend: Literal["auto", "ebpf", "strace"] = "auto",
    follow: Literal["daemon", "all"] = "daemon",
) -> Diagnosis:
    """Trace a process, given by id or by name, for `duration` seconds or until it exits.

    Raises DiagError if it cannot be found or traced.
    """
    from diag._diagnose import diagnose
    from diag._diagnose.absence import how_it_ended
    from diag._live.capture import Capture
    from diag._live.last_logs import last_logs
    from diag._live.options import Backend, Follow
    from diag._live.target import find_target
    from diag._model.errors import NoSuchProcess

    try:
        target = find_target(pid)
    except NoSuchProcess as error:
        raise error.with_ending(how_it_ended(str(pid), last_logs(str(pid))).notes) from None
    with Capture(
        target, backend=Backend(backend), follow=Follow(follow), duration=duration
    ) as capture:
        return _as_printed(diagnose(capture.records()))


def check(
    *,
    node: str | None = None,
    job: int | str | None = None,
    ask: bool = True,
    duration: float = 8.0,
    backend: Literal["auto", "ebpf", "strace"] = "auto",
    follow: Literal["daemon", "all"] = "daemon",
    remote_command: str = "diag",
    sudo: bool = False,
    push: bool | _Path = False,
) -> Diagnosis:
    """Diagnose this host's scheduler daemons; with `node`, a node set, or `job`, those over SSH.

    `push` brings the standalone file, or the one at that path, to nodes that lack diag.
    Raises DiagError if there is no scheduler here, or it does not know the job.
    """
    from itertools import chain
    from pathlib import Path

    from diag._check.inspection import Tracing
    from diag._check.other_nodes import Visit
    from diag._check.this_host import HostCheck, check_question, is_of_this_host
    from diag._diagnose import diagnose
    from diag._fleet import Remote, site
    from diag._fleet.pushing import Push
    from diag._live.options import Backend, Follow

    nodes, job = [] if node is None else [node], None if job is None else str(job)
    check_question(nodes, job)
    tracing = Tracing(duration, Backend(backend), Follow(follow))
    if is_of_this_host(nodes, job, ask=ask):
        batches = HostCheck(tracing, ask=ask, job=job).batches()
        return _as_printed(diagnose(chain.from_iterable(batches)))
    files = [] if isinstance(push, bool) else [Path(push)]
    remote = Remote(remote_command, sudo, Push(files) if push else None)
    visit = Visit(tracing, site.ssh(duration), remote, ask)
    return _as_printed((visit.job(job) if job else visit.nodes(site.chosen(nodes, []))).diagnosis)
