"""How grave a cause is, and what it can lead to. So no other cause need know of a new one."""

from enum import Flag, IntEnum, auto
from typing import NamedTuple

from diag._model.source import Source


class Tie(Flag):
    """What a symptom may share with its cause. Sharing any one of those named is enough."""

    THREAD = auto()  # their evidence comes from one thread
    PROCESS = auto()  # one pid, or one daemon where a pid is unknown
    DESCRIPTOR = auto()
    ENDPOINT = auto()
    HOST = auto()
    PEER = auto()  # the symptom names the cause's daemon as its peer
    PATH = auto()
    TIME = auto()  # their evidence overlaps or nearly touches


class Level(IntEnum):
    """Among root causes that are equally urgent, the earlier level comes first."""

    LOST_WORK = auto()
    HALTED = auto()  # a daemon or a node cannot do its job at all
    FAILING = auto()  # a part of its work fails
    OUTCOME = auto()  # it says what went wrong, but not why
    DEGRADED = auto()  # slow or wasteful


class Effect(NamedTuple):
    name: str  # one of those below, or the id of a cause
    by: Tie = Tie.PROCESS | Tie.THREAD


DIES = Effect("dies")  # it gives up and exits
CRASHES = Effect("crashes")  # a signal ends it
IS_GONE = Effect("is-gone")  # a check finds it missing
STALLS = Effect("stalls")  # it serves nobody, and requests pile up
LAGS = Effect("lags")  # some of its replies come too late
SPINS = Effect("spins", Tie.PROCESS)  # it burns a core
FAILS_LOOKUPS = Effect("fails-lookups")
LOSES_NODE = Effect("loses-node", Tie.HOST | Tie.ENDPOINT | Tie.PEER)  # it looks dead to others
DRAINS = Effect("drains", Tie.HOST | Tie.PEER)  # its node can run no job, and is taken out
STRANDS_JOBS = Effect("strands-jobs", Tie.HOST | Tie.TIME)  # their processes cannot be killed
ANYTHING = Effect("anything", Tie.THREAD)  # every cause leads to it

EFFECTS = {
    each.name: each
    for each in (
        DIES,
        CRASHES,
        IS_GONE,
        STALLS,
        LAGS,
        SPINS,
        FAILS_LOOKUPS,
        LOSES_NODE,
        DRAINS,
        STRANDS_JOBS,
    )
}


def thread_tie(source: Source, tid: int | None) -> tuple[Tie, object]:
    return Tie.THREAD, (source.trace, tid)
