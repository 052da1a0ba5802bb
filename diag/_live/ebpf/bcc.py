"""Has the distribution's bcc compile and load a probe."""

import json
import os
import re
import signal
import socket
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from diag._live.ebpf import bcc_helper
from diag._live.ebpf.permission import refusal
from diag._live.ebpf.source import PROBES, ProbeSource, flags_for
from diag._live.helpers import start_helper
from diag._live.installing import install_command
from diag._live.tracer import Unavailable

LOAD_TIMEOUT = 60  # seconds; compiling takes one, but the node may be overloaded
_BINDINGS = [
    f"{prefix}lib*/python3*/*-packages/{egg}bcc/libbcc.py"
    for prefix in ("", "local/")
    for egg in ("", "bcc-*.egg/")
]


def find_bcc(system: Path = Path("/usr")) -> Path:
    """The distribution's package folder. Python's own path may hold PyPI's unrelated `bcc`."""
    for pattern in _BINDINGS:
        for found in sorted(system.glob(pattern)):
            return found.parent
    raise Unavailable("bcc is not installed.", f"Install it: {install_command('bcc')}")


def load(
    source: ProbeSource, sizes: Mapping[str, int], hooks: Sequence[str], maps: Sequence[str]
) -> tuple[str, list[int]]:
    """bcc's version; the descriptors of the hooks' programs, and then of those maps."""
    request = {
        "bcc": str(find_bcc()),
        "text": source.text,
        "flags": source.flags + flags_for(sizes),
        "hooks": hooks,
        "maps": maps,
    }
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            process = start_helper(
                bcc_helper.__file__,
                json.dumps(request),
                stdin=theirs.fileno(),
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env=_environment(),
            )
        with process:
            try:
                output, _ = process.communicate(timeout=LOAD_TIMEOUT)
            except subprocess.TimeoutExpired:
                raise Unavailable(f"bcc did not finish in {LOAD_TIMEOUT} s.") from None
            finally:
                process.kill()
        if process.returncode:
            raise _failure(process.returncode, output.decode("utf-8", "replace"))
        version, fds, _, _ = socket.recv_fds(ours, 100, len(hooks) + len(maps))
    for fd in fds:
        os.set_inheritable(fd, False)
    return version.decode(), fds


def _environment() -> dict[str, str]:
    """The helper's environment, which leads bcc to no other user's compiler, headers or folder."""
    kept = {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}
    return {**kept, "BCC_KERNEL_SOURCE": str(PROBES.resolve() / "kernel"), "TMPDIR": "/nonexistent"}


def _failure(status: int, output: str) -> Unavailable:
    if status < 0:
        return Unavailable(f"bcc crashed ({signal.strsignal(-status)}).")
    if "Operation not permitted" in output:
        return refusal("Operation not permitted")
    said = re.search(r"error: .*", output) or re.search(r".*$", output.strip())
    return Unavailable(f"bcc could not load the probe ({said[0][:200] if said else ''}).")
