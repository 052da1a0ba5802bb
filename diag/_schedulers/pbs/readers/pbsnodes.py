"""pbsnodes."""

import re

from diag._model.snapshots import Node
from diag._readers.listings.blocks import Blocks
from diag._readers.listings.context import Place

_COMPLAINT = re.compile(r"message=(ERROR.*?)(?:,\w+=|$)")  # that a Torque node sends its server


class PbsNodes(Blocks):
    KIND = "pbsnodes"
    HEADER = re.compile(r"([A-Za-z][\w.-]{0,99}(?:\[\d+\])?)$")
    TELLTALE = re.compile(
        r"Mom = \S+$|state = (?:free|job-\w+|down|offline|busy|reserve|state-unknown|stale)\b"
    )
    PAIR = re.compile(r"^([A-Za-z][\w.]{0,60}) = (.*)")
    QUOTED = ("note", "comment", "state")
    WIDTH = 70
    REACH = 4

    def row(self, name: str, values: dict[str, str], place: Place) -> Node:
        states = tuple(re.findall(r"[\w-]+", values.get("state", "").lower()))
        reason = values.get("note") or values.get("comment")  # Torque's word, and OpenPBS's
        if complaint := _COMPLAINT.search(values.get("status", "")):
            reason = reason or complaint[1]
        if states == ("various",) and (reason or "").startswith("node down"):
            states = ("down",)  # a host whose vnodes differ
        is_free = states == ("free",)
        port = values.get("Port") or values.get("mom_service_port", "")
        return Node(
            **place,
            scheduler="pbs",
            name=name,
            states=states,
            is_free=is_free,
            reason=reason,
            address=values.get("Mom"),
            port=int(port) if re.fullmatch(r"[0-9]{1,5}", port) else None,
        )


LISTING = PbsNodes
