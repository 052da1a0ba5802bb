"""How each outgoing connection ended, also where only a later call says so."""

from dataclasses import dataclass, field

from diag._model.calls import POLLS, READS, SELECTS, Call
from diag._model.dns import DNS_PORT
from diag._model.files import Endpoint
from diag._state.state import State, Tracker
from diag._state.table import CONNECTING, UNANSWERED, Descriptor
from diag._state.tally import Bounded, Tally, counted
from diag._state.tasks import Task, Trace
from diag._state.trackers.waits import TIME_OUT, awaited_descriptor

ERRORS = ("ECONNREFUSED", "ETIMEDOUT", "EHOSTUNREACH", "ENETUNREACH", "EHOSTDOWN", "EADDRNOTAVAIL")


@dataclass(slots=True, eq=False)
class Peer:
    """The attempts to reach one address since the last that worked."""

    task: Task
    address: Endpoint
    attempt: Call  # the connect of the latest failure, or the failure itself
    failures: Tally[Call]
    error: str
    after: list[Call] = field(default_factory=list)  # what followed the latest failure
    reached: Call | None = None  # a later attempt that worked
    bypassed: bool = False  # the same thread went on to reach that port at another address
    was_bypassed: bool = False  # the same, for the failure before the latest


class Connections(Tracker):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.failing: Bounded[tuple[Trace, Endpoint], Peer] = Bounded(5000)
        self._pending: Bounded[Descriptor, Call] = Bounded()
        self._latest: Bounded[Task, Peer] = Bounded()
        state.on_success(("connect",), self._connected)
        state.on_failure(("EINPROGRESS",), self._begun)
        state.on_failure((*ERRORS, "ENOENT"), self._failed)
        state.on_success(("getsockopt",), self._asked)
        state.on_transfer(CONNECTING, self._used)
        state.on_transfer(UNANSWERED, self._used)
        state.on_slow(self._waited)

    def _connected(self, call: Call, task: Task) -> None:
        descriptor = task.process.table.open[call.fd]
        peer = descriptor.known.peer
        if peer and peer.port != DNS_PORT and descriptor.known.protocol != "udp":
            self._reached(call, task, descriptor)

    def _begun(self, call: Call, task: Task) -> None:
        if call.name == "connect":
            descriptor = task.process.table.open[call.fd]
            descriptor.role = CONNECTING
            self._pending[descriptor] = call

    def _asked(self, call: Call, task: Task) -> None:
        descriptor = task.process.table.open.get(call.fd)
        if descriptor and descriptor.role == CONNECTING:
            if error := call.socket_error:
                self._missed(call, task, descriptor, error)
            elif error is not None:
                self._reached(call, task, descriptor)

    def _used(self, call: Call, task: Task, descriptor: Descriptor) -> None:
        if descriptor.role == CONNECTING and call.result:
            self._reached(call, task, descriptor)
        if call.name in READS:
            descriptor.role = None

    def _waited(self, call: Call, task: Task) -> None:
        if call.result == 0 and call.name in POLLS | SELECTS and (call.duration or 0) >= TIME_OUT:
            descriptor = awaited_descriptor(call, task)
            if (
                descriptor
                and descriptor.role == CONNECTING
                and "OUT" in call.awaited[descriptor.fd]
            ):
                self._missed(call, task, descriptor, "ETIMEDOUT")
                descriptor.role = CONNECTING  # it may yet succeed

    def _failed(self, call: Call, task: Task) -> None:
        if call.fd < 0:
            return
        descriptor = task.process.table.open.get(call.fd)
        if call.name == "connect":
            descriptor = descriptor or Descriptor(call.fd, None, call)
            if descriptor.file.protocol != "udp":  # glibc sorts addresses by trying them
                self._missed(call, task, descriptor, call.error or "")
        elif descriptor and descriptor.role == CONNECTING and call.error in ERRORS:
            self._missed(call, task, descriptor, call.error)

    def _missed(self, call: Call, task: Task, descriptor: Descriptor, error: str) -> None:
        descriptor.role, attempt = None, self._pending.get(descriptor, call)
        address = attempt.address or descriptor.known.peer
        if not address:
            return
        key = (task.process.trace, address)
        peer = self.failing.get(key)
        failures = counted(peer.failures if peer and not peer.reached else None, call)
        was_bypassed, after = bool(peer and peer.bypassed), task.follow(CONNECTING)
        peer = Peer(task, address, attempt, failures, error, after, was_bypassed=was_bypassed)
        self.failing[key] = self._latest[task] = peer

    def _reached(self, call: Call, task: Task, descriptor: Descriptor) -> None:
        descriptor.role, address = UNANSWERED, descriptor.known.peer
        self._pending.pop(descriptor, None)
        if address and (peer := self.failing.get((task.process.trace, address))):
            peer.reached = peer.reached or call
        missed = self._latest.pop(task, None)
        if missed and address and address.port and address.port == missed.address.port:
            missed.bypassed = address != missed.address and call in missed.after
