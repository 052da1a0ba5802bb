"""condor_q: plain, -nobatch, -hold, -run, and the attributes of a hold from -long."""

import re
from collections.abc import Sequence

from diag._model.snapshots import Job
from diag._readers.listings.context import Listing

COMMANDS = "condor_q|condor_status"

_STATES = {"I": "waiting", "H": "held", "X": "ending", "C": "ended"}
_FRAME = re.compile(
    r"-- (?:Schedd|Submitter): |ID +OWNER +[A-Z]|OWNER +BATCH_NAME "
    r"|(?:Total for [\w ]+: )?\d+ jobs; \d+ completed"
    r"|\S+ +\S.* \d+/\d+ +\d+:\d\d(?: +(?:\d+|_)){4,5} +\d+\.\d"  # a batch of jobs
)
_ROW = re.compile(
    r"(?P<id>\d+\.\d+) +(?P<user>\S+) +\d+/\d+ +\d+:\d\d +"
    r"(?:\d+\+[\d:]{8} +(?:(?P<state>[A-Z<>]) .*|(?:\S+@)?(?P<host>[\w.-]+))"
    r"|(?:\d+/\d+ +)?(?P<reason>\D.*))"
)
_ATTRIBUTE = re.compile(r'(?:Last)?HoldReason(?: = "(.+?)"?|Code = (\d+))')


class CondorQ(Listing):
    KIND = "condor_q"
    _has_reason = False  # in words, which say more than the code

    def read(self, number: int, text: str) -> Sequence[Job] | None:
        place = self.place(number, text)
        if found := _ROW.fullmatch(text):
            id, user, reason, host = found.group("id", "user", "reason", "host")
            state = _STATES.get(found["state"] or ("H" if reason else "R"), "running")
            job = Job(**place, scheduler="htcondor", id=id, state=state, user=user, reason=reason)
            job.nodes = host
            return [job]
        if found := _ATTRIBUTE.fullmatch(text):
            is_said, self._has_reason = self._has_reason and not found[1], bool(found[1])
            reason = found[1] or f"hold code {found[2]}"
            job = Job(**place, scheduler="htcondor", id="", state="held", reason=reason)
            return [] if is_said else [job]
        return () if _FRAME.match(text) else None


LISTING = CondorQ
