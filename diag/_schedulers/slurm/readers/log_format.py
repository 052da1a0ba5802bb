"""Slurm's logs, and its words in the output of other programs."""

import re

from diag._readers.logs.formats import Framed, LogFormat
from diag._readers.logs.stamps import ISO, NAMED, moment

PORT_NAMES = {"pentbox-sim": 6817, "slurmctld": 6817, "slurmd": 6818, "slurmdbd": 6819}
COMMANDS = "sacct|sdiag|sinfo|scontrol|squeue"

_STAMP = rf"(?=.{{10}}T){ISO}|{NAMED}"  # with a space for the T, it is another program's
_FRAME = re.compile(
    rf"(?:\[|(?=\d{{4}}-))"  # a paste may have lost its first character
    rf"(?:({_STAMP})|\d{{1,15}}(?=\] (?:debug\d?|error|fatal|slurm\w+)[: ]))"
    r"(?: +(\d{1,9}) .{1,16}? +0x[0-9a-f]+ *)?\](?: |$)(\[\d+[.+][\w.+]+(?: \w+)?\] )?"
)
_CPU_CLOCK = re.compile(r"\[\d{1,15}\] ")  # LogTimeFormat=clock, which looks like a footnote


def _unframe(text: str) -> Framed | None:
    found = _FRAME.match(text)
    if not found:
        return None
    stamp, pid, step = found.groups()
    if pid and stamp and "." in stamp:  # thread_id does not pad its microseconds
        whole, _, micro = stamp.rpartition(".")
        stamp = f"{whole}.{micro:0>6}"
    daemon = step and "slurmstepd"
    return Framed("slurm", moment(stamp), text[found.end() :], daemon, int(pid) if pid else None)


def _unframe_cpu_clock(text: str) -> Framed | None:
    found = _CPU_CLOCK.match(text)
    return found and Framed("slurm", None, text[found.end() :])


LOG_FORMAT = LogFormat(
    "slurm",
    "Slurm log",
    _unframe,
    start=rf"(?<![\"'=\[])\[(?:{_STAMP})\]",
    unframe_within=_unframe_cpu_clock,
    on_stderr=True,
    is_regular=True,
    suffixed_programs=("slurmstepd",),
)
