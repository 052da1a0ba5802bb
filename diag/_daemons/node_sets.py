"""Names in, node set out, in linear time.

NodeSet's own folding takes seconds for thousands of names with several numbers, such as x1c0s7n2.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

_NAME = re.compile(r"[\w.-]{1,253}", re.ASCII)
_NUMBER = re.compile(r"([0-9]{1,18})")


def fold(names: Iterable[str]) -> str:
    """What is already a range, or is no host name, is listed as it is."""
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
