"""Name lookups: reads of the hosts file, tries at nscd, and exchanges with name servers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from diag._model.calls import ACCEPTS, OPENS, READS, WRITES, Call
from diag._model.dns import DNS_PORT, DnsMessage, parse_dns
from diag._model.files import Endpoint
from diag._state.state import State, Tracker
from diag._state.table import Descriptor
from diag._state.tally import Bounded, Tally, counted
from diag._state.tasks import Process, Task, Trace
from diag._state.trackers.datagrams import WAKE_UP

DNS = "dns"  # the role of a socket to a name server
MOST_SPELLINGS = 16
# A request to sssd begins with its length and its command, and two words that are zero.
_SSSD_HEADER = re.compile(rb"[^\0].\0\0[^\0]\0\0\0\0{8}", re.DOTALL)
_SSSD_HEADER_SIZE = 16


@dataclass(slots=True, eq=False)
class Resolver:
    """One process's use of the resolver."""

    hosts_reads: Tally[Call] | None = None
    nscd_requests: Tally[Call] | None = None
    nscd_failures: Tally[Call] | None = None
    nscd_refused: Call | None = None  # its socket is there, but takes no connection
    clients: int = 0  # connections accepted since its first lookup
    replies: int = 0  # requests answered among its lookups


@dataclass(slots=True, eq=False)
class Name:
    """The DNS traffic for one host name, under whatever suffixes."""

    task: Task
    name: str  # as first asked for
    is_reverse: bool
    queries: Tally[Call] | None = None
    answers: Tally[Call] | None = None
    misses: Tally[Call] | None = None  # no such name, or an error from the server
    missed: dict[tuple[str, int | None], Call] = field(default_factory=dict)  # by spelling
    code: int = 0  # of the latest miss
    after: list[Call] = field(default_factory=list)  # what followed it


@dataclass(slots=True, eq=False)
class Server:
    task: Task
    address: Endpoint | None
    queries: Tally[Call]
    name: str = ""  # in the latest query
    replies: int = 0
    refusals: Tally[Call] | None = None  # nothing listens there


class Lookups(Tracker):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.resolvers: Bounded[Process, Resolver] = Bounded(500)
        self.names: Bounded[tuple[Process, str], Name] = Bounded(500)
        self.servers: Bounded[tuple[Process, Endpoint | None], Server] = Bounded(100)
        self.to_sssd: Bounded[Descriptor, None] = Bounded(100)  # known by what was sent
        self._has_looked_up = False  # in the current window
        state.on_window(self._count_replies)
        state.on_success(OPENS, self._opened)
        state.on_success(ACCEPTS, self._accepted)
        state.on_success(("connect",), self._connected)
        state.on_success(("sendto", "sendmsg", "sendmmsg", "recvfrom"), self._addressed)
        state.on_failure(("ENOENT", "ECONNREFUSED", "EACCES", "EAGAIN"), self._failed)
        state.on_transfer(DNS, self._exchanged)

    def _resolver(self, task: Task) -> Resolver:
        self._has_looked_up = True
        return self.resolvers.setdefault(task.process, Resolver())

    def _count_replies(self, calls: list[Call], trace: Trace) -> None:
        if self._has_looked_up:
            self._has_looked_up = False
            for reply in _replies(calls):
                if resolver := self.resolvers.get(trace.process_of(reply.tid)):
                    resolver.replies += 1

    def _opened(self, call: Call, task: Task) -> None:
        if ('/hosts"' in call.args or '"\\x' in call.args) and call.path == "/etc/hosts":
            resolver = self._resolver(task)
            resolver.hosts_reads = counted(resolver.hosts_reads, call)

    def _accepted(self, call: Call, task: Task) -> None:
        if resolver := self.resolvers.get(task.process):
            resolver.clients += 1

    def _connected(self, call: Call, task: Task) -> None:
        descriptor = task.process.table.open[call.fd]
        peer = descriptor.known.peer
        if peer and peer.port == DNS_PORT:
            descriptor.role = DNS
        elif peer and "nscd" in peer.host:
            resolver = self._resolver(task)
            resolver.nscd_requests = counted(resolver.nscd_requests, call)

    def _addressed(self, call: Call, task: Task) -> None:
        """Notes a socket to a name service whose connect was not seen."""
        if call.result == _SSSD_HEADER_SIZE and _SSSD_HEADER.fullmatch(call.data):
            self.to_sssd[task.process.table.open[call.fd]] = None
        elif "htons(53)" in call.args or ":53]>" in call.args:
            descriptor = task.process.table.open[call.fd]
            peer = call.address or descriptor.file.peer
            if descriptor.role != DNS and peer and peer.port == DNS_PORT:
                self._exchanged(call, task, descriptor)

    def _failed(self, call: Call, task: Task) -> None:
        if call.name == "connect" and (address := call.address) and "nscd" in address.host:
            resolver = self._resolver(task)
            resolver.nscd_failures = counted(resolver.nscd_failures, call)
            if call.error != "ENOENT":
                resolver.nscd_refused = call
        elif call.error == "ECONNREFUSED" and (held := task.process.table.open.get(call.fd)):
            server = self.servers.get((task.process, held.known.peer))
            if held.role == DNS and server:
                server.refusals = counted(server.refusals, call)

    def _exchanged(self, call: Call, task: Task, descriptor: Descriptor) -> None:
        message, address = parse_dns(call.data), descriptor.file.peer or call.address
        key = (task.process, address)
        if call.name not in READS:
            server = self.servers.setdefault(key, Server(task, address, Tally(call, call, count=0)))
            server.queries.add(call)
            server.name = message.name if message else server.name
        elif key in self.servers:
            self.servers[key].replies += 1
        if message:
            self._note(message, call, task)

    def _note(self, message: DnsMessage, call: Call, task: Task) -> None:
        key = (task.process, message.name if message.is_reverse else message.name.split(".")[0])
        name = self.names.setdefault(key, Name(task, message.name, message.is_reverse))
        if not message.is_reply:
            name.queries = counted(name.queries, call)
        elif message.answers:
            name.answers = counted(name.answers, call)
            self._resolver(task)
        elif message.code:
            name.misses, name.code = counted(name.misses, call), message.code
            name.after = task.follow(DNS)
            if len(name.missed) < MOST_SPELLINGS:
                name.missed.setdefault((message.name, call.result), call)


def _replies(calls: list[Call]) -> Iterator[Call]:
    """The writes that follow a read on a descriptor which these calls did not connect."""
    asked: set[int] = set()
    outgoing: set[int] = set()
    for call in calls:
        if call.name == "connect":
            outgoing.add(call.fd)
        elif call.name == "close":
            asked.discard(call.fd)
            outgoing.discard(call.fd)
        elif call.name in READS and (call.result or 0) > WAKE_UP and call.fd not in outgoing:
            asked.add(call.fd)
        elif call.name in WRITES and call.fd in asked:
            asked.remove(call.fd)
            yield call
