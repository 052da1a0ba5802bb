"""Long waits on a single connection, which more than one cause reads."""

from collections.abc import Iterator
from dataclasses import dataclass

from diag._model.calls import ACCEPTS, POLLS, READS, SELECTS, WRITES, Call
from diag._model.files import FIRST_EPHEMERAL, FIRST_UNRESERVED, OpenFile
from diag._state.state import State
from diag._state.table import CONNECTING, UNANSWERED, Descriptor
from diag._state.tasks import Process
from diag._state.trackers.listings import Listings
from diag._state.trackers.waits import TIME_OUT, Waits


@dataclass(frozen=True)
class Stall:
    process: Process
    descriptor: Descriptor
    file: OpenFile
    call: Call  # the longest wait
    before: Call | None  # the descriptor's last use before it
    seconds: float  # of all such waits
    timeouts: int

    @property
    def is_outgoing(self) -> bool:
        opened, peer, local = self.descriptor.opened, self.file.peer, self.file.local
        if opened:
            return opened.name == "socket"
        if not (peer and peer.port and local and local.port):
            return False
        return (
            peer.port < FIRST_EPHEMERAL <= local.port
            or local.port < FIRST_UNRESERVED < peer.port < FIRST_EPHEMERAL
        )

    @property
    def is_incoming(self) -> bool:
        opened, peer = self.descriptor.opened, self.file.peer
        return opened.name in ACCEPTS if opened else bool(peer and not self.is_outgoing)

    @property
    def is_unanswered(self) -> bool:
        return self.descriptor.role == UNANSWERED

    @property
    def is_sending(self) -> bool:
        """Whether it waits for the peer to take data, and not to send some."""
        ways = self.call.awaited.get(self.descriptor.fd, set())
        return self.call.name in WRITES or ("OUT" in ways and "IN" not in ways)

    @property
    def was_given_up(self) -> bool:
        return (
            self.timeouts > 0
            and self.process.table.open.get(self.descriptor.fd) is not self.descriptor
        )


def stalls(state: State) -> Iterator[Stall]:
    """Each wait on one connection that lasted a time-out, or has not ended."""
    for wait in state[Waits]:
        process, held, call = wait.task.process, wait.descriptor, wait.longest
        is_long = wait.blocked or (call.duration or 0) >= TIME_OUT
        if not (held and is_long and call.name in READS | WRITES | POLLS | SELECTS):
            continue
        file = state[Listings].file(process, held)
        is_stream = file.kind in ("socket", "unknown") and file.protocol in (None, "tcp", "unix")
        if is_stream and file.state != "LISTEN" and held.role != CONNECTING:
            yield Stall(process, held, file, call, wait.before, wait.seconds, wait.timeouts)
