"""Helpers for tests that trace a real process."""

import contextlib
import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

from diag._live.capture import Capture
from diag._live.ebpf.protocol import HOOKS
from diag._live.ebpf.source import COMPILED
from diag._live.launch import Launch
from diag._live.options import Backend, Follow
from diag._model.calls import Call
from tests.support import require
from tests.victims.harness import require_tracers

BACKENDS = ("ebpf", "strace")


def require_compiled_probes():
    require_tracers()
    require(COMPILED.exists(), "what scripts/build-probes makes")


def python(program, *arguments):
    return [sys.executable, "-I", "-S", "-c", textwrap.dedent(program), *map(str, arguments)]


def compiled(name, folder, *flags):
    source = Path(__file__).with_name(f"{name}.c")
    subprocess.run(["gcc", "-O1", "-pthread", *flags, "-o", folder / name, source], check=True)
    return str(folder / name)


@contextlib.contextmanager
def started(command, **options):
    """Running, and past its first line of output. It is ended along with its children."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command, start_new_session=True, **pipes, **options) as process:
        try:
            assert process.stdout.readline()
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def records_of(command, backend, follow="all"):
    """Everything that a command does until it ends."""
    require_tracers()
    launch = Launch(command)
    try:
        with Capture(launch.target, backend=Backend(backend), follow=Follow(follow)) as capture:
            launch.release()
            return list(capture.records())
    finally:
        launch.close()


def of_kind(records, kind):
    return [record for record in records if type(record) is kind]


def calls_named(records, *names):
    return [call for call in of_kind(records, Call) if call.name in names]


def bpf_descriptors(pid):
    """The kernel's description of each one that a process holds."""
    found = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(OSError):
            if "bpf" in os.readlink(link):
                found.append(Path(f"/proc/{pid}/fdinfo/{link.name}").read_text())
    return found


def wait_channel(pid):
    """The kernel function in which a process sleeps."""
    return Path(f"/proc/{pid}/wchan").read_text()


def has_probes(pid):
    return sum("link_id" in each for each in bpf_descriptors(pid)) == len(HOOKS)
