"""One loaded probe, which follows one daemon or several and sorts their events apart."""

import os
from collections.abc import Sequence
from contextlib import ExitStack

from diag._live import stacks
from diag._live.ebpf import kernel, protocol
from diag._live.ebpf.buffers import PAGE, RING_BYTES, PerfBuffers, Ring
from diag._live.ebpf.namespaces import Ids
from diag._live.ebpf.permission import refusal_on, unlimited_locked_memory
from diag._live.ebpf.probe import Probe
from diag._live.options import Follow
from diag._live.syscalls.architecture import Architecture
from diag._live.target import Target

_BACKLOG_SHARE = 3  # ordinary calls may fill a third of the buffer


class Session:
    """The targets share a PID namespace. Each is known by its place among them."""

    def __init__(
        self,
        architecture: Architecture,
        targets: Sequence[Target],
        follow: Follow,
        resources: ExitStack,
    ) -> None:
        self.architecture = architecture
        with refusal_on(PermissionError), unlimited_locked_memory():
            self.ids = Ids(next(filter(Target.is_running, targets), targets[0]).pid)
            has_ring = os.environ.get("DIAG_EBPF_BUFFER") != "perf" and kernel.has_ring_buffer()
            source = protocol.source(
                architecture, has_ring=has_ring, in_container=self.ids.in_container
            )
            sizes = {"DAEMONS": len(targets), "RING_PAGES": RING_BYTES // PAGE}
            self._probe = Probe(source, sizes, protocol.HOOKS, protocol.MAPS, resources)
            buffer = Ring if has_ring else PerfBuffers
            self._buffer = buffer(self._probe.maps["events"], resources)
        self.maps, self.loader = self._probe.maps, self._probe.loader
        self.detail = f"{self.loader}, {'ring' if has_ring else 'perf'} buffer"
        self._settings = protocol.Settings(
            bytes_allowed=self._buffer.size // _BACKLOG_SHARE,
            namespace=self.ids.namespace,
            own_namespace=self.ids.own_namespace,
            follow_all=follow is Follow.ALL,
            dormant=targets[0].program is not None,
            stacks=stacks.available(),
        )
        self._events: dict[int, list[bytes]] = {}  # not yet taken, for each attached daemon

    def attach(self, daemon: int) -> None:
        """Have the probe adopt the daemon's seeds."""
        if not self._events:
            for number, name in self.architecture.names.items():
                self.maps["plans"].put(number, protocol.plan_of(name))
            with refusal_on(OSError):
                self._probe.attach()
        self._events[daemon] = []
        self.set(adopting=1, attached=kernel.kernel_time())

    def detach(self, daemon: int) -> list[bytes]:
        """The daemon's last events. The probe goes with the last daemon."""
        if self._events.keys() == {daemon}:
            self._probe.detach()
        self._sort()
        return self._events.pop(daemon)

    def set(self, **settings: int) -> None:
        for name, value in settings.items():
            setattr(self._settings, name, value)
        self.maps["settings"].put(0, bytes(self._settings))

    def shared(self, daemon: int) -> protocol.Shared:
        return protocol.Shared.from_buffer_copy(self.maps["shared"].get(daemon) or b"")

    def take(self, daemon: int) -> list[bytes]:
        """The daemon's events since the last time."""
        if self._settings.adopting and self.maps["seeds"].is_empty:
            self.set(adopting=0)
        allowed = self.shared(0).bytes_sent + self._buffer.size // _BACKLOG_SHARE
        self._sort()
        if allowed != self._settings.bytes_allowed:
            self.set(bytes_allowed=allowed)
        events, self._events[daemon] = self._events[daemon], []
        return events

    def _sort(self) -> None:
        for event in self._buffer.take():
            if (waiting := self._events.get(event[protocol.DAEMON_AT])) is not None:
                waiting.append(event)
