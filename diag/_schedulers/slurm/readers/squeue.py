"""squeue, with or without -l."""

import re
from collections.abc import Sequence

from diag._model.snapshots import Job
from diag._readers.listings.context import Listing
from diag._schedulers.slurm.readers.scontrol import job_state, moment

_CODES = {"PD": "PENDING", "R": "RUNNING", "CG": "COMPLETING", "CF": "CONFIGURING"}
_CODES |= {"S": "SUSPENDED", "ST": "STOPPED", "RH": "REQUEUE_HOLD", "RQ": "REQUEUED"}
_CODES |= {"SE": "SPECIAL_EXIT", "CD": "COMPLETED", "CA": "CANCELLED", "F": "FAILED"}
_CODES |= {"TO": "TIMEOUT", "NF": "NODE_FAIL", "OOM": "OUT_OF_MEMORY"}
_STATES = _CODES | {name[:8]: name for name in _CODES.values()} | {n: n for n in _CODES.values()}
_HEADER = re.compile(r"JOBID +PARTITION [A-Z_() ]+")
_ROW = re.compile(
    rf"(?P<id>\d[\w\[\],%+-]*) +(?P<queue>\S+) +\S.{{0,80}}? +(?P<user>\S+) +"
    rf"(?P<state>{'|'.join(_STATES)}) +(?:[\d:-]+|INVALID) +(?:(?P<extra>\S+) +)?\d+ +"
    r"(?:\((?P<reason>.+?)\)?|(?P<nodes>\S+))"
)


class Squeue(Listing):
    KIND = "squeue"

    def read(self, number: int, text: str) -> Sequence[Job] | None:
        found = _ROW.fullmatch(text)
        if not found:
            return () if _HEADER.fullmatch(text) else None
        reason = found["reason"]
        state = job_state(_STATES[found["state"]], reason or "")
        job = Job(
            **self.place(number, text),
            scheduler="slurm",
            id=found["id"],
            state=state,
            nodes=found["nodes"],
            reason=None if reason == "None" else reason,
            queue=found["queue"],
            user=found["user"],
            end_time=moment(found["extra"]) if state == "ending" else None,
        )
        return [job]


LISTING = Squeue
