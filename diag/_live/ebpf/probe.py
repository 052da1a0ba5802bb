"""A loaded probe. Everything of it lives only as long as diag's descriptors."""

import mmap
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack

from diag._live.ebpf import bcc, kernel, precompiled
from diag._live.ebpf.source import ProbeSource
from diag._live.tracer import Unavailable


class Probe:
    """Not yet attached. `sizes` are the numbers that only the capacities of its maps depend on."""

    def __init__(
        self,
        source: ProbeSource,
        sizes: Mapping[str, int],
        hooks: Sequence[str],
        maps: Sequence[str],
        resources: ExitStack,
    ) -> None:
        sizes = {**sizes, "PAGE_SIZE": mmap.PAGESIZE, "CPUS": kernel.possible_cpus()}
        self.loader, fds = _load(source, sizes, hooks, maps)
        for fd in fds:
            resources.callback(os.close, fd)
        self._programs = dict(zip(hooks, fds, strict=False))
        self.maps = dict(zip(maps, map(kernel.Map, fds[len(hooks) :]), strict=True))
        self._links = resources.enter_context(ExitStack())

    def attach(self) -> None:
        for hook, program in self._programs.items():
            self._links.callback(os.close, kernel.attach(program, hook))

    def detach(self) -> None:
        self._links.close()


def _load(
    source: ProbeSource, sizes: Mapping[str, int], hooks: Sequence[str], maps: Sequence[str]
) -> tuple[str, list[int]]:
    """What loaded it, and the descriptors. The host's compiler may suit its verifier better."""
    refused = None
    if source.compiled.exists() and os.environ.get("DIAG_EBPF_LOADER") != "bcc":
        try:
            return "precompiled", precompiled.load(source.compiled, sizes, hooks, maps)
        except Unavailable as error:
            refused = error
    try:
        version, fds = bcc.load(source, sizes, hooks, maps)
    except Unavailable as error:
        raise refused or error from None
    return f"bcc {version}", fds
