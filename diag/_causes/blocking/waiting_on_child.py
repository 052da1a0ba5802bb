"""The process does nothing else while it waits for one child.

The time goes in the child, which is slow or hung. Whatever the process should be doing waits too.
"""

from collections.abc import Iterator

from diag._model.phrases import duration
from diag._rules.cause import LIKELY, Cause, Fault, Quote, quoted, subject_of
from diag._rules.children import ChildWait, child_waits
from diag._rules.effects import STALLS, Level
from diag._rules.excerpts import may_be_pasted
from diag._rules.stuck_calls import LONG, other_party
from diag._state.state import State
from diag._state.trackers.listings import Listings
from diag._state.trackers.wait_chains import WaitChains

MOSTLY = 0.8  # of a trace's time


def detect(state: State) -> Iterator[Fault]:
    for each in child_waits(state):
        if _is_all_it_does(state, each):
            wait, is_known = each.wait, state[WaitChains].process(each.pid)
            child = other_party(state, each.pid) if is_known else each.child
            yield Fault(
                does=f"does nothing for {duration(wait.seconds)} but wait for {child}.",
                confidence=LIKELY,
                evidence=[Quote(wait.longest), *quoted(each.executed, "the child")],
                subject=subject_of(state, wait.task.process),
                values={"child": each.pid if wait.blocked else None},
            )


def _is_all_it_does(state: State, each: ChildWait) -> bool:
    """False for a wrapper such as sudo or flock, whose work it is to wait."""
    wait, process = each.wait, each.wait.task.process
    trace = process.trace
    if len(process.tasks) > 1 or wait.seconds < max(LONG, MOSTLY * (trace.seconds or 0)):
        return False
    listed = (row.file for listing in state[Listings].of(process) for row in listing.rows)
    serves = any(
        file.state == "LISTEN" for file in (*listed, *(d.file for d in process.table.seen))
    )
    return process is trace.root and (serves or (may_be_pasted(trace) and not wait.blocked))


CAUSE = Cause(
    lookalike="An idle supervisor, which waits for any child; and a wrapper such as sudo.",
    confirm=("ps -o pid,stat,etime,wchan:20,args --ppid {pid}", "diag attach {child}"),
    fix=("Trace the child to see what holds it up: `diag attach` follows it with --follow all.",),
    level=Level.OUTCOME,
    leads_to=(STALLS,),
)
