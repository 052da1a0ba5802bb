"""Node sets such as cn[01-10,12],vm01: expanding, searching and folding them."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from diag._model.diagnosis import Subject

MOST_NODES = 100_000  # a larger range is left as it is written

_BRACKETS = re.compile(r"\[([^\[\]]*)\]")
_PATTERN = re.compile(r"(?:[^,\[\]]|\[[^\[\]]*\])+")
_RANGE = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9}))?")
_DIGITS = re.compile(r"[0-9]{1,9}")
_PLAIN = re.compile(r"[\w.,\[\]-]+", re.ASCII)  # ClusterShell's @groups would run commands
_ONE_RANGE = re.compile(r"([A-Za-z][A-Za-z_-]*)\[([0-9]{1,5})-([0-9]{1,5})\]")
_NAME = re.compile(r"[\w.-]{1,253}", re.ASCII)
_NUMBER = re.compile(r"([0-9]{1,18})")


def _size(brackets: str) -> float:
    ranges = [_RANGE.fullmatch(item) for item in brackets.split(",")]
    return sum(abs(int(r[2] or r[1]) - int(r[1])) + 1 if r else math.inf for r in ranges)


def size_of(nodes: str) -> float:
    """How many names a range holds, without expanding it; infinite if it is malformed."""
    patterns = _PATTERN.findall(nodes)
    return sum(math.prod(map(_size, _BRACKETS.findall(each)[:20])) for each in patterns)


def expand(nodes: str) -> tuple[str, ...]:
    """The names in a node set. One that is malformed or too large stands for itself."""
    if "[" in nodes:
        return _expand_ranges(nodes)
    return (nodes,) if nodes and "," not in nodes else tuple(filter(None, nodes.split(",")))


@lru_cache(16)
def _expand_ranges(nodes: str) -> tuple[str, ...]:
    simple = _ONE_RANGE.fullmatch(nodes)  # a busy log has too many of these for ClusterShell
    if simple and len(simple[2]) == len(simple[3]) and simple[2] <= simple[3]:
        name, low, high = simple.groups()
        return tuple([name + str(n).zfill(len(low)) for n in range(int(low), int(high) + 1)])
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
    """The host without its domain. Addresses are left whole."""
    name, dot, _ = host.partition(".")
    return host if dot and host.replace(".", "").isdigit() else name


def hosts_in(subject: Subject) -> tuple[str, ...]:
    """Every host that a finding or a lead is about."""
    return expand(subject.hosts or subject.host or "")


def short_names_in(subject: Subject) -> set[str]:
    return set(map(short_name, hosts_in(subject)))


def fold(names: Iterable[str]) -> str:
    """The names as a node set. What is already a range, or is no host name, stays as it is.

    This takes linear time; NodeSet takes seconds for thousands of names such as x1c0s7n2.
    """
    given = frozenset(names)
    plain = frozenset(filter(_NAME.fullmatch, given))
    return ",".join(filter(None, [_folded(plain), *sorted(given - plain)]))


@lru_cache(16)  # a fault's nodes are often its symptoms' too
def _folded(names: frozenset[str]) -> str:
    patterns = {tuple(_NUMBER.split(name)) for name in names}  # numbers are at the odd places
    for place in reversed(range(1, max(map(len, patterns), default=0), 2)):
        patterns = _merged_at(place, patterns)
    return ",".join(sorted(map("".join, patterns), key=_natural))


def _merged_at(place: int, patterns: set[tuple[str, ...]]) -> set[tuple[str, ...]]:
    """Patterns that differ only in the number at this place become one."""
    numbers = defaultdict(set)
    for pattern in patterns:
        if place < len(pattern):
            numbers[pattern[:place], pattern[place + 1 :]].add(pattern[place])
    merged = {(*head, _range(frozenset(each)), *tail) for (head, tail), each in numbers.items()}
    return merged | {pattern for pattern in patterns if place >= len(pattern)}


@lru_cache(1024)
def _range(numbers: frozenset[str]) -> str:
    if len(numbers) == 1:
        return min(numbers)
    from ClusterShell.RangeSet import RangeSet

    return f"[{RangeSet(','.join(numbers))}]"


def _natural(pattern: str) -> tuple[str, str]:
    return _NUMBER.sub(lambda number: number[0].zfill(20), pattern.replace("[", "")), pattern
