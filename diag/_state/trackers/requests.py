"""How fast connections arrive, from where, and what a sample of them ask a scheduler for."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import islice

from diag._model.calls import ACCEPTS, READS, Call
from diag._state.protocols import protocols
from diag._state.state import State, Tracker
from diag._state.tally import Bounded, Tally
from diag._state.tasks import Process, Task, Trace

READS_PER_WINDOW = 16  # decoded; enough for a share, and cheap on a busy server
MOST_NAMES = 200
SHORTEST_REQUEST = 9  # bytes


@dataclass(slots=True, eq=False)
class Arrivals:
    process: Process
    accepts: Tally[Call]
    open_lately: set[int] = field(default_factory=set)
    queries: Counter[str] = field(default_factory=Counter)  # sampled, by what they ask about
    other_requests: int = 0
    query: Call | None = None
    clients: Counter[str] = field(default_factory=Counter)


class Requests(Tracker):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.arrivals: Bounded[Trace, Arrivals] = Bounded(100)
        state.on_success(ACCEPTS, self._accepted)
        state.on_window(self._window)

    def _accepted(self, call: Call, task: Task) -> None:
        arrivals = self.arrivals.get(task.process.trace)
        if arrivals is None:
            arrivals = Arrivals(task.process, Tally(call, call, 0))
            self.arrivals[task.process.trace] = arrivals
        arrivals.accepts.add(call)
        arrivals.open_lately.add(call.result or 0)

    def _window(self, calls: list[Call], trace: Trace) -> None:
        arrivals = self.arrivals.get(trace)
        if not arrivals or not arrivals.open_lately:
            return
        fds, arrivals.open_lately = arrivals.open_lately, set()
        reads = (
            c
            for c in calls
            if c.fd in fds and c.name in READS and (c.result or 0) >= SHORTEST_REQUEST
        )
        for call in islice(reads, READS_PER_WINDOW):
            _classify(arrivals, call)


def _classify(arrivals: Arrivals, call: Call) -> None:
    data = call.data
    request = next(filter(None, (each.request_in(data) for each in protocols())), None)
    if request is None:
        return
    if request.asks_about is None:
        arrivals.other_requests += 1
        return
    address = arrivals.accepts.last.address
    client = request.user or (address.host if address and address.port else None)
    arrivals.queries[request.asks_about] += 1
    arrivals.query = call
    if client and (client in arrivals.clients or len(arrivals.clients) < MOST_NAMES):
        arrivals.clients[client] += 1
