"""How fast connections arrive, from where, and what a sample of them ask a scheduler for."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import islice

from diag._model.calls import ACCEPTS, READS, Call
from diag._state.state import State, Tracker
from diag._state.tally import Bounded, Tally
from diag._state.tasks import Process, Task, Trace

READS_PER_WINDOW = 16  # decoded; enough for a share, and cheap on a busy server
MOST_NAMES = 200

# Length (if read along), version, flags, before 21.08 an index, then the type.
_SLURM = re.compile(rb"(?:\0\0..)?(?:[\x1c-\x24]\0....|[\x25-\x40]\0..)([\x03-\x2f].)\0", re.DOTALL)
_SLURM_QUERIES = {
    2001: "configuration",
    2003: "jobs",
    2005: "steps",
    2007: "nodes",
    2009: "partitions",
    2021: "jobs",
    2039: "jobs",
    2040: "nodes",
    2049: "federation",
}
# Protocol, version, type and the user's name, in DIS.
_PBS = re.compile(rb"\+2\+[12](?:\+(\d)|2\+(\d\d))(?:\+(\d)|2\+(\d\d))")
_PBS_QUERIES = {19: "jobs", 20: "queues", 21: "server", 51: "jobs", 58: "nodes"}
_PBS_FORMALITIES = (49, 59)  # authenticate and disconnect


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
        reads = (c for c in calls if c.fd in fds and c.name in READS and (c.result or 0) > 8)
        for call in islice(reads, READS_PER_WINDOW):
            _classify(arrivals, call)


def _classify(arrivals: Arrivals, call: Call) -> None:
    data, client = call.data, None
    if slurm := _SLURM.match(data):
        query = _SLURM_QUERIES.get(int.from_bytes(slurm[1], "big"))
        address = arrivals.accepts.last.address
        client = address.host if address and address.port else None
    elif pbs := _PBS.match(data):
        kind, user = int(pbs[1] or pbs[2]), data[pbs.end() :][: int(pbs[3] or pbs[4])]
        if kind in _PBS_FORMALITIES:
            return
        query, client = _PBS_QUERIES.get(kind), user.decode("utf-8", "replace")
    else:
        return
    if query is None:
        arrivals.other_requests += 1
        return
    arrivals.queries[query] += 1
    arrivals.query = call
    if client and (client in arrivals.clients or len(arrivals.clients) < MOST_NAMES):
        arrivals.clients[client] += 1
