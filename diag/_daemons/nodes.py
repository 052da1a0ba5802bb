"""Node ranges such as cn[01-10,12],vm01."""

import math
import re
from functools import lru_cache

MOST_NODES = 100_000  # a larger range is left as it is written

_BRACKETS = re.compile(r"\[([^\[\]]*)\]")
_PATTERN = re.compile(r"(?:[^,\[\]]|\[[^\[\]]*\])+")
_RANGE = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9}))?")
_DIGITS = re.compile(r"[0-9]{1,9}")
_PLAIN = re.compile(r"[\w.,\[\]-]+", re.ASCII)  # ClusterShell's @groups would run commands


def _size(brackets: str) -> float:
    ranges = [_RANGE.fullmatch(item) for item in brackets.split(",")]
    return sum(abs(int(r[2] or r[1]) - int(r[1])) + 1 if r else math.inf for r in ranges)


def size_of(nodes: str) -> float:
    """How many names a range holds, without expanding it; infinite if it is malformed."""
    patterns = _PATTERN.findall(nodes)
    return sum(math.prod(map(_size, _BRACKETS.findall(each)[:20])) for each in patterns)


@lru_cache(16)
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
    """Whether a range holds a name. Nothing is expanded, as this is asked of many ranges."""
    return any(_fits(parts, name) for parts in _parsed(nodes) if name.startswith(parts[0]))


@lru_cache(1024)
def _parsed(nodes: str) -> list[list[str]]:
    """Each pattern as fixed text and the insides of brackets, by turns."""
    return [_BRACKETS.split(pattern) for pattern in _PATTERN.findall(nodes)]


def _fits(parts: list[str], name: str) -> bool:
    rest = name.removeprefix(parts[0])
    for ranges, text in zip(parts[1::2], parts[2::2], strict=True):
        digits = _DIGITS.match(rest)
        if not digits or not rest.startswith(text, digits.end()):
            return False
        number, rest = int(digits[0]), rest[digits.end() + len(text) :]
        if not any(
            int(low) <= number <= int(high or low) and digits[0] == f"{number:0{len(low)}}"
            for low, high in _RANGE.findall(ranges)
        ):
            return False
    return not rest


def short_name(host: str) -> str:
    """A host as Slurm names its node. Addresses are left whole."""
    return host if host.replace(".", "").isdigit() else host.partition(".")[0]
