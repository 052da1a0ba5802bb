"""sinfo: by partition, by node, and with -R."""

import re
from collections.abc import Sequence

from diag._model.snapshots import Node
from diag._readers.listings.context import Listing
from diag._schedulers.slurm.readers.scontrol import is_free, moment, node_states

_HEADER = re.compile(r"REASON +USER +TIMESTAMP +(?:STATE +)?NODELIST")
# By words, as mail shifts the columns.
_ROW = re.compile(r"(.+) (\S+) (\d{4}-\S+|Unknown) (?:(\S+) )?(\S+)")
_SETTERS = ("root", "slurm")  # whose rows are known without the header
_OTHER_HEADER = re.compile(r"(?:PARTITION +AVAIL|NODELIST +NODES|HOSTNAMES) [A-Z_:()/ ]+")
_STATE = (
    r"(?P<state>(?:idle|mix|alloc|comp|d[or]|fail|fut|inval|maint|n/a|pl|pow|reb|res|unk|block)"
    r"[a-z_+]*[*~#!%$@^-]?)"
)
_NODES = r"(?P<nodes>[A-Za-z][\w.,\[\]-]*)"
_BY_PARTITION = re.compile(
    rf"\S+ +(?:up|down|drain|inact\w*) +(?:infinite|[\d:-]+) +(?:\S+ +){{0,4}}?\d+ +{_STATE}"
    rf"(?: +{_NODES})?"
)
_BY_NODE = re.compile(
    rf"{_NODES} +\d+ +\S+ +{_STATE}(?: +\d+ +\d+:\d+:\d+ +\d+ +\d+ +\d+ +\S+ +(?P<reason>.+))?"
)


class Sinfo(Listing):
    KIND = "sinfo"
    _header = ""  # of -R, whose rows cannot be told without it

    def read(self, number: int, text: str) -> Sequence[Node] | None:
        if _HEADER.fullmatch(text):
            self._header = text
            return ()
        if _OTHER_HEADER.fullmatch(text):
            return ()
        if found := _BY_PARTITION.fullmatch(text) or _BY_NODE.fullmatch(text):
            reason = found.groupdict().get("reason")
            reason = None if reason == "none" else reason
            node = self._node(number, text, found["nodes"] or "", found["state"], reason)
            return [node] if node.name else []
        found = _ROW.fullmatch(" ".join(text.split()))
        if not found or not (self._header or found[2] in _SETTERS):
            return None
        reason, user, since, state, nodes = found.groups("")
        if self._header and bool(state) != ("STATE" in self._header):
            return None
        node = self._node(number, text, nodes, state, None if reason == "none" else reason)
        node.since = moment(since)
        node.user = None if user == "Unknown" else user.partition("(")[0]
        return [node]

    def _node(self, number: int, text: str, name: str, state: str, reason: str | None) -> Node:
        states = node_states(state)
        return Node(
            **self.place(number, text),
            scheduler="slurm",
            name=name,
            states=states,
            is_free=is_free(states),
            reason=reason,
        )

    def flush(self) -> Sequence[Node]:
        self._header = ""
        return ()


LISTING = Sinfo
