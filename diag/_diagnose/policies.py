"""Notes on nodes and jobs that are as the site or their owners intend."""

from collections import defaultdict
from collections.abc import Iterator

from diag._daemons.meanings import meaning_of
from diag._model.node_sets import expand, fold
from diag._model.phrases import plural, series
from diag._rules.nodes import is_for_maintenance, is_out
from diag._state.state import State
from diag._state.trackers.cluster import Cluster

LONGEST_REASON = 60


def policy_notes(state: State) -> Iterator[str]:
    planned = [node for node in state[Cluster].nodes if is_out(node) and is_for_maintenance(node)]
    if planned and not state.checkup:  # which lists them
        hosts = fold(name for node in planned for name in expand(node.name)) or "A node"
        yield f"Taken out of service by hand: {hosts} ({series(n.reason or '' for n in planned)})."
    reasons = defaultdict(list)
    for job in () if state.checkup else state[Cluster].jobs:
        meaning = meaning_of(job.reason, job.scheduler) if job.reason else None
        if job.reason and meaning and meaning.is_ordinary:
            reasons[meaning.means].append(job.reason[:LONGEST_REASON])
    for means, said in reasons.items():
        yield f"{plural(len(said), 'job')} ({series(said, 3)}): {means}"
