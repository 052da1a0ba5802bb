"""Node ranges such as cn[01-10,12],vm01."""

import math
import re
from collections.abc import Iterable
from functools import lru_cache

MOST_NODES = 100_000  # a larger range is left as it is written

_BRACKETS = re.compile(r"\[([^\[\]]*)\]")
_PATTERN = re.compile(r"(?:[^,\[\]]|\[[^\[\]]*\])+")
_RANGE = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9}))?")
_PLAIN = re.compile(r"[\w.,\[\]-]+", re.ASCII)  # ClusterShell's @groups would run commands


def _size(brackets: str) -> float:
    ranges = [_RANGE.fullmatch(item) for item in brackets.split(",")]
    return sum(abs(int(r[2] or r[1]) - int(r[1])) + 1 if r else math.inf for r in ranges)


def size_of(nodes: str) -> float:
    """How many names a range holds, without expanding it; infinite if it is malformed."""
    patterns = _PATTERN.findall(nodes)
    return sum(math.prod(map(_size, _BRACKETS.findall(each)[:20])) for each in patterns)


@lru_cache(128)
def expand(nodes: str) -> tuple[str, ...]:
    if "[" not in nodes:
        return tuple(filter(None, nodes.split(",")))
    if not _PLAIN.fullmatch(nodes) or size_of(nodes) > MOST_NODES:
        return (nodes,)
    from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet, NodeSetException

    try:
        return tuple(NodeSet(nodes, resolver=RESOLVER_NOGROUP))
    except (NodeSetException, ValueError):
        return (nodes,)


def contains(nodes: str, name: str) -> bool:
    """Whether a range holds a name. Only the patterns that begin like it are expanded."""
    patterns = _PATTERN.findall(nodes)
    return any(name in expand(each) for each in patterns if name.startswith(each.partition("[")[0]))


def fold(names: Iterable[str]) -> str:
    names = sorted(set(names))
    if len(names) < 2 or not all(_PLAIN.fullmatch(name) and "[" not in name for name in names):
        return ",".join(names)
    from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet, NodeSetException

    try:
        return str(NodeSet.fromlist(names, resolver=RESOLVER_NOGROUP))
    except (NodeSetException, ValueError):
        return ",".join(names)


def short_name(host: str) -> str:
    """A host as Slurm names its node. Addresses are left whole."""
    return host if host.replace(".", "").isdigit() else host.partition(".")[0]
