"""scontrol show node and scontrol show job."""

import re
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

from diag._model.snapshots import Job, Node
from diag._readers.listings.blocks import Blocks
from diag._readers.listings.context import Place

_KEY = r"[A-Z][\w:/]{1,40}"
_SIGNATURE = re.compile(r" ?\[([^\s@\[]+)@([^\[\]]*)\]$")
_UNAVAILABLE = re.compile(r"UnavailableNodes:(\S+)")
_FREE = {"idle", "mix", "mixed", "cloud", "dynamic_norm"}
_MARKS = str.maketrans(
    {"*": "+not_responding", "~": "+powered_down", "$": "+maintenance"}
    | {"#": "+powering_up", "%": "+powering_down", "^": "+reboot_issued"}
)
FAILED = {"FAILED", "NODE_FAIL", "BOOT_FAIL"}
JOB_STATES = {
    **dict.fromkeys(("PENDING", "REQUEUED", "REQUEUE_FED"), "waiting"),
    **dict.fromkeys(("REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT"), "held"),
    **dict.fromkeys(("RUNNING", "CONFIGURING", "SUSPENDED", "STOPPED", "RESIZING"), "running"),
    **dict.fromkeys(("COMPLETING", "STAGE_OUT", "SIGNALING"), "ending"),
}


def node_states(text: str) -> tuple[str, ...]:
    """The words of a state such as DOWN*+DRAIN, with its marks spelt out as newer releases do."""
    return tuple(re.findall(r"\w+", text.lower().translate(_MARKS)))


def is_free(states: tuple[str, ...]) -> bool:
    return bool(states) and _FREE.issuperset(states)


def job_state(word: str, reason: str) -> str:
    """Slurm's word for a job's state, as `Job.state` spells it."""
    state = JOB_STATES.get(word, "ended")
    return "held" if state == "waiting" and "held" in reason.lower() else state


@lru_cache(1024)
def moment(text: str | None) -> float | None:
    """The epoch time of a date as Slurm's commands print it; None for Unknown and the like."""
    with suppress(ValueError, OverflowError):
        return datetime.strptime(text or "", "%Y-%m-%dT%H:%M:%S").timestamp()
    return None


class Scontrol(Blocks):
    KIND = "scontrol"
    HEADER = re.compile(r"(?:NodeName|JobId)=(\S+)")
    TELLTALE = re.compile(
        r"NodeName=\S+ (?:Arch=|CoresPerSocket=\d+(?:$| +CPUAlloc=))|CPUAlloc=|Reason=|JobState="
        r"|State=(?:IDLE|MIXED|ALLOC|DOWN|DRAIN|UNKNOWN)\S*(?:$| ThreadsPerCore=)"
        r"|JobId=\d.* JobName="
    )
    # A reason that has a line to itself may hold anything.
    PAIR = re.compile(rf"(?:^| )({_KEY})=((?<=^Reason=).*|.*?)(?= {_KEY}=|$)")
    QUOTED = ("Reason", "State", "JobState")

    def row(self, name: str, values: dict[str, str], place: Place) -> Node | Job | None:
        known = {
            key: text.strip() for key, text in values.items() if text not in ("None", "(null)")
        }
        reason = known.get("Reason", "")
        if "JobState" in known:
            others = known.get("ReqNodeList"), *_UNAVAILABLE.findall(reason), known.get("BatchHost")
            return Job(
                **place,
                scheduler="slurm",
                id=name,
                state=job_state(known["JobState"], reason),
                nodes=known.get("NodeList") or None,
                reason=reason.replace("_", " ") or None,
                queue=known.get("Partition"),
                user=known.get("UserId", "").partition("(")[0] or None,
                has_failed=known["JobState"] in FAILED,
                other_nodes=next(filter(None, others), None),
                end_time=moment(known.get("EndTime")),
            )
        states, signature = node_states(known.get("State", "")), _SIGNATURE.search(reason)
        return Node(
            **place,
            scheduler="slurm",
            name=name,
            states=states,
            is_free=is_free(states),
            reason=_SIGNATURE.sub("", reason) or None,
            user=signature[1] if signature else None,
            since=moment(signature[2]) if signature else None,
            address=known.get("NodeAddr"),
            port=int(port) if re.fullmatch(r"[0-9]{1,5}", port := known.get("Port", "")) else None,
        )


LISTING = Scontrol
