"""Whether the kernel lets diag use eBPF, and what to say if it does not."""

import os
import resource
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from diag._live.ebpf import kernel
from diag._live.tracer import Unavailable

_LOCKDOWN = Path("/sys/kernel/security/lockdown")


def check_permission() -> None:
    with refusal_on(OSError), unlimited_locked_memory():
        kernel.make_any_map()
    with suppress(OSError):
        if "[confidentiality]" in _LOCKDOWN.read_text():  # maps can still be made
            raise Unavailable(
                "The kernel is in lockdown (confidentiality), which forbids eBPF tracing.",
                "It lasts until a reboot; lockdown=integrity allows the probe.",
            )


@contextmanager
def unlimited_locked_memory() -> Iterator[None]:
    """Before Linux 5.11, all of a user's maps count against a limit that is 64 kB by default."""
    before = resource.getrlimit(resource.RLIMIT_MEMLOCK)
    for limit in (before[1], resource.RLIM_INFINITY):
        with suppress(ValueError, OSError):  # only the privileged may pass the hard limit
            resource.setrlimit(resource.RLIMIT_MEMLOCK, (limit, limit))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_MEMLOCK, before)


@contextmanager
def refusal_on(kind: type[OSError]) -> Iterator[None]:
    try:
        yield
    except kind as error:
        raise refusal(error.strerror or "") from error


def refusal(reason: str) -> Unavailable:
    if os.geteuid():
        return Unavailable("eBPF needs root.", "Run diag as root.")
    return Unavailable(
        f"The kernel refuses eBPF ({reason}).",
        "Check for kernel lockdown; in a container, permission takes CAP_BPF and CAP_PERFMON, "
        "and before Linux 5.11 no limit on locked memory.",
    )
