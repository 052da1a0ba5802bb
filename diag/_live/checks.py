"""Tries each part of live tracing for real, on a child of diag's own."""

import os
import subprocess
import sys
from contextlib import closing
from typing import NamedTuple

from diag._live import stacks
from diag._live.capture import Capture
from diag._live.ebpf.bcc import find_bcc
from diag._live.ebpf.source import COMPILED
from diag._live.installing import install_command
from diag._live.launch import Launch
from diag._live.options import Backend, Follow
from diag._live.proc import procfs
from diag._live.strace.session import find_strace
from diag._live.tracer import Tracer, Unavailable
from diag._model.calls import Call
from diag._model.errors import DiagError


class Check(NamedTuple):
    works: bool
    detail: str
    remedies: tuple[str, ...] = ()


def check_ebpf() -> Check:
    try:
        tracer = _tried(Backend.EBPF)
    except DiagError as error:
        remedies = [error.remedy]
        try:
            if not any(COMPILED.glob("*")):
                find_bcc()
        except Unavailable as missing:  # say it now, rather than after the next attempt
            remedies.append(missing.remedy)
        return Check(False, error.message, tuple(filter(None, dict.fromkeys(remedies))))
    return Check(True, f"{tracer.detail}, Linux {os.uname().release}")


def check_strace() -> Check:
    try:
        _tried(Backend.STRACE)
    except DiagError as error:
        return Check(False, error.message, (error.remedy,) if error.remedy else ())
    said = subprocess.run([find_strace(), "-V"], capture_output=True, text=True, cwd="/").stdout
    detail = "strace " + said.partition("\n")[0].rpartition(" ")[2]
    if not os.geteuid():
        return Check(True, detail)
    restricted = procfs.read("sys/kernel/yama/ptrace_scope").strip() not in ("", "0")
    whose = "`diag run`" if restricted else "your own processes"
    return Check(True, f"{detail}, for {whose} only", ("For any other, run diag as root.",))


def check_stacks() -> Check:
    if stacks.available():
        return Check(True, "libdw names the code behind a call")
    return Check(False, "libdw is not installed.", (f"Install it: {install_command('libdw')}",))


def _tried(backend: Backend) -> Tracer:
    with (
        closing(Launch([sys.executable, "-I", "-S", "-c", ""])) as launch,
        Capture(launch.target, backend=backend, follow=Follow.ALL) as capture,
    ):
        launch.release()
        records = list(capture.records())
    if not any(isinstance(record, Call) for record in records):
        raise Unavailable("It attaches, but records nothing.", "Please report it.")
    return capture.tracer
