"""Who sends datagrams to whom, and whether each send follows straight on a receive."""

from dataclasses import dataclass, field

from diag._model.calls import FUTEXES, MULTIPLEXERS, READS, SLEEPS, Call
from diag._model.dns import DNS_PORT
from diag._model.files import Endpoint
from diag._model.snapshots import DescriptorListing
from diag._state.state import State, Tracker
from diag._state.table import Descriptor
from diag._state.tally import Bounded, Tally
from diag._state.tasks import Process, Task

CONNECTED = "datagram"  # the role of a connected UDP socket
MOST_SHAPES = 64
WAKE_UP = 8  # bytes; no more than this is a token, not a message

_RESTS = SLEEPS | MULTIPLEXERS | FUTEXES | READS


@dataclass(slots=True, eq=False)
class Flow:
    """Datagrams that one process sent to one address, or received on one descriptor."""

    process: Process
    descriptor: Descriptor
    peer: Endpoint | None  # of the latest
    calls: Tally[Call]
    prompt: int = 0  # sends that followed a receive, with no rest since the previous send
    shapes: set[tuple[int | None, str]] = field(default_factory=set)  # sizes and first bytes


class Datagrams(Tracker):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.sent: Bounded[tuple[Process, object], Flow] = Bounded(500)
        self.received: Bounded[tuple[Process, object], Flow] = Bounded(500)
        self._due: Bounded[Process, bool] = Bounded(500)  # its last datagram was one received
        self._rested: Bounded[Task, None] = Bounded(500)
        state.on_success(("sendto", "sendmsg", "sendmmsg", "recvfrom", "recvmsg"), self._addressed)
        state.on_success(("connect",), self._connected)
        state.on_transfer(CONNECTED, self._moved)
        state.on_record(DescriptorListing, self._listed)
        state.on_slow(self._waited)

    def has_rested(self, flow: Flow) -> bool:
        """Whether the thread that last used the flow has waited, and sent nothing since."""
        return flow.process.tasks.get(flow.calls.last.tid) in self._rested

    def _connected(self, call: Call, task: Task) -> None:
        _adopt(task.process.table.open[call.fd])

    def _listed(self, listing: DescriptorListing) -> None:
        if not listing.source.live:
            return
        if task := self.state.trace_of(listing.source).tasks.get(listing.pid or 0):
            for row in (row for row in listing.rows if row.file.protocol == "udp"):
                if descriptor := task.process.table.open.get(row.fd):
                    _adopt(descriptor)

    def _waited(self, call: Call, task: Task) -> None:
        if call.name in _RESTS and task.process in self._due:
            self._rested[task] = None

    def _addressed(self, call: Call, task: Task) -> None:
        if "_port=" in call.args or "<UDP" in call.args:
            descriptor = task.process.table.open[call.fd]
            if descriptor.role is None and descriptor.known.protocol != "tcp":
                self._moved(call, task, descriptor)

    def _moved(self, call: Call, task: Task, descriptor: Descriptor) -> None:
        process, peer = task.process, call.address or descriptor.file.peer
        if peer and peer.port == DNS_PORT:
            return
        receives = call.name in READS
        flows, key = (self.received, (call.fd, peer)) if receives else (self.sent, peer)
        if flow := flows.get((process, key)):
            flow.calls.add(call)
            flow.descriptor = descriptor
        else:
            flow = flows[process, key] = Flow(process, descriptor, peer, Tally(call, call))
        if len(flow.shapes) < MOST_SHAPES:
            flow.shapes.add((call.result, call.args.partition('"')[2][:120].partition('", ')[0]))
        if not receives:
            flow.prompt += self._due.get(process, True) and task not in self._rested
            self._rested.pop(task, None)
        self._due[process] = receives


def _adopt(descriptor: Descriptor) -> None:
    file = descriptor.known
    if file.protocol == "udp" and file.peer and file.peer.port != DNS_PORT:
        descriptor.role = CONNECTED
