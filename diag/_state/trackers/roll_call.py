"""What `diag check` has found of this host's daemons, and of its standing as a node."""

import re
from collections.abc import Iterator

from diag._daemons import family_of
from diag._daemons.recognition import recognise_reason
from diag._model.checkup import DaemonRow, mention_of
from diag._model.node_sets import contains, expand
from diag._model.snapshots import Node
from diag._state.fact import Fact
from diag._state.state import State, Tracker
from diag._state.trackers.listings import Listings

LEAD_UP, AFTERMATH = 60, 10  # seconds around a fall in which a message may tell why


class RollCall(Tracker):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._falls: list[float] = []
        state.on_record(DaemonRow, lambda row: self._falls.extend(filter(None, [row.failed])))
        state.on_record(Node, self._listed)

    @property
    def daemons(self) -> list[DaemonRow]:
        return sorted(self.state[Listings].rows(DaemonRow), key=lambda row: row.line)

    @property
    def dead(self) -> list[DaemonRow]:
        return [row for row in self.daemons if row.pid is None]

    @property
    def own_nodes(self) -> tuple[str, ...]:
        """This host's names as a node, if the check is of this host."""
        checkup = self.state.checkup
        return expand(checkup.nodes) if checkup and not checkup.is_of_others else ()

    def is_asked_about(self, node: Node) -> bool:
        checkup = self.state.checkup
        return checkup is not None and (checkup.is_of_others or any(self._own_in(node)))

    def is_of_the_job(self, fact: Fact) -> bool:
        """Whether it is about the job that the check was asked about."""
        job = self.state.checkup.job if self.state.checkup else None
        lines = (fact.lines.first, fact.lines.last)
        return job is not None and any(re.search(mention_of(job), line.text) for line in lines)

    def came_with_a_fall(self, fact: Fact) -> bool:
        """Whether it was logged as a daemon that is still dead failed, or as this node was taken
        out. No job and no daemon is left to repeat it, so silence says nothing."""
        first, last = fact.lines.first.time, fact.lines.last.time
        if first is None or last is None:
            return False
        return any(first - AFTERMATH <= fall <= last + LEAD_UP for fall in self._falls)

    def _own_in(self, node: Node) -> Iterator[str]:
        return (name for name in self.own_nodes if contains(node.name, name))

    def _listed(self, node: Node) -> None:
        family = family_of(node.scheduler)
        if node.since and node.reason and family and any(self._own_in(node)):
            self._falls += [node.since] if recognise_reason(node.reason, family) else []
