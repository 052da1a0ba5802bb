"""Puts off the work on a capture's calls until it ends, as that work takes the daemon's CPU."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from diag._model.calls import Call
from diag._model.records import Record

MOST_HELD = 100_000  # records; with more, the oldest are passed on
WATCHED = ("close", "setsid")  # the capture itself looks at these calls


class Deferred(NamedTuple):
    """A call that has not been decoded. It stands among the records until `held_back` ends."""

    tid: int
    decode: Callable[..., Call]
    arguments: tuple[Any, ...]


def held_back(batches: Iterator[list[Record]]) -> Iterator[list[Record]]:
    """The first batch at once, an empty one for each of the others, and at the end those."""
    yield _decoded(next(batches, []))
    held: deque[list[Record]] = deque()
    count = 0
    for batch in batches:
        held.append(batch)
        count += len(batch)
        while count > MOST_HELD:
            count -= len(held[0])
            yield _decoded(held.popleft())
        yield []
    while held:
        yield _decoded(held.popleft())


def _decoded(batch: list[Any]) -> list[Record]:
    return [each.decode(*each.arguments) if type(each) is Deferred else each for each in batch]
