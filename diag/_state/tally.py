"""Bounded summaries of things that repeat."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Generic, TypeVar

from diag._model.source import Quotable, seconds_between

Q = TypeVar("Q", bound=Quotable)
K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


@dataclass(slots=True)
class Tally(Generic[Q]):
    """How often something happened, with its first and last occurrence."""

    first: Q
    last: Q
    count: int = 1
    _with_stack: Q | None = None

    def add(self, record: Q) -> None:
        self.last = record
        self.count += 1
        if self._with_stack is None and getattr(record, "stack", None):
            self._with_stack = record

    @property
    def with_stack(self) -> Q:
        """An occurrence with a stack, since only some have one; failing that, the first."""
        return self.first if getattr(self.first, "stack", None) else self._with_stack or self.first

    @property
    def seconds(self) -> float | None:
        return seconds_between(self.first, self.last)

    @property
    def rate(self) -> float | None:
        """Occurrences a second, where there are clocks."""
        seconds = self.seconds
        return (self.count - 1) / seconds if seconds and seconds > 0 else None


def counted(tally: Tally[Q] | None, record: Q) -> Tally[Q]:
    """`tally` with one more occurrence, or a new one."""
    if tally is None:
        return Tally(record, record)
    tally.add(record)
    return tally


class Bounded(dict[K, V]):
    """A dict that forgets its older half when it outgrows `limit`."""

    def __init__(self, limit: int = 2000) -> None:
        super().__init__()
        self.limit = limit
        self.forgotten = 0

    def __setitem__(self, key: K, value: V) -> None:
        if len(self) >= self.limit and key not in self:
            for old in list(self)[: self.limit // 2]:
                del self[old]
                self.forgotten += 1
        dict.__setitem__(self, key, value)  # quicker than through super()

    def renew(self, key: K) -> V | None:
        """The value of `key`, if there is one, which is now the last to be forgotten."""
        value = self.pop(key, None)
        return None if value is None else dict.setdefault(self, key, value)

    def setdefault(self, key: K, value: V, /) -> V:
        if key not in self:
            self[key] = value  # dict's own would pass over the limit
        return self[key]
