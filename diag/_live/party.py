"""The daemons that are traced at one time, and what their tracers share."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import TypeVar, cast

from diag._live.options import Follow
from diag._live.target import Target
from diag._live.tracer import Unavailable

T = TypeVar("T")


class Party(ExitStack):
    """What is shared lasts until it is closed."""

    def __init__(self, targets: Sequence[Target], follow: Follow) -> None:
        super().__init__()
        self.targets, self.follow = list(targets), follow
        self._shared: object = None

    def shared(self, load: Callable[[ExitStack], T]) -> T:
        """The one probe. The first tracer loads it, and its failure is that of all."""
        if self._shared is None:
            try:
                self._shared = load(self)
            except Unavailable as error:
                self._shared = error
        if isinstance(self._shared, Unavailable):
            raise self._shared
        return cast(T, self._shared)
