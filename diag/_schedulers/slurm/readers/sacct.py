"""sacct, in columns or with -p."""

import re
from collections.abc import Sequence

from diag._model.snapshots import Job
from diag._readers.listings.context import Listing
from diag._schedulers.slurm.readers.scontrol import FAILED, JOB_STATES

_ENDINGS = "COMPLETED|CANCELLED|FAILED|TIMEOUT|NODE_FAIL|BOOT_FAIL|PREEMPTED|DEADLINE|OUT_OF_ME"
_STATE = re.compile(rf"\b({_ENDINGS}|{'|'.join(JOB_STATES)})")
_ID = re.compile(r"\d[\w.+\[\]-]*")


class Sacct(Listing):
    """Takes no line before the header."""

    KIND = "sacct"
    _columns: Sequence[str] = ()

    def read(self, number: int, text: str) -> Sequence[Job] | None:
        if "State" in text and {"JobID", "State"} <= set(_cells(text)):
            self._columns = _cells(text)
            return ()
        state = _STATE.search(text) if self._columns else None
        if not state:
            return () if self._columns and not text.strip("- ") else None
        cells = _cells(text)
        # An empty cell leaves no trace between spaces, and then only the first can be told.
        names = self._columns if len(cells) == len(self._columns) else self._columns[:1]
        row = dict(zip(names, cells, strict=False))
        state = _STATE.match(row.get("State", "")) or state  # a job's name may spell a state
        if not _ID.fullmatch(id := row.get("JobID", "0")):
            return None
        has_ended_badly = state[1] not in (*JOB_STATES, "COMPLETED")
        job = Job(
            **self.place(number, text),
            scheduler="slurm",
            id=id,
            state=JOB_STATES.get(state[1], "ended"),
            nodes=row.get("NodeList") or None,
            reason=state[1] if has_ended_badly else None,
            user=row.get("User") or None,
            has_failed=state[1] in FAILED,
        )
        return [] if "." in id else [job]  # a step

    def flush(self) -> Sequence[Job]:
        self._columns = ()
        return ()


def _cells(text: str) -> list[str]:
    return text.split("|") if "|" in text else text.split()


LISTING = Sacct
