"""What a capture asks of a back end."""

from abc import ABC, abstractmethod

from diag._model.errors import DiagError
from diag._model.events import Unfinished
from diag._model.records import Record


class Unavailable(DiagError):
    """This back end cannot trace this target here; another may."""


class Tracer(ABC):
    """Its constructor does whatever is slow, and touches nothing of the target."""

    name: str
    loader: str | None = None  # what loaded the probe, if it has one
    detail = ""  # what it works with, for `diag doctor`
    lost = 0  # events that were dropped
    sampled_out = 0  # calls that were only counted
    is_behind = False  # the last `take` left older calls for the next

    @abstractmethod
    def attach(self) -> None: ...

    @abstractmethod
    def take(self) -> list[Record]:
        """What has happened since the last time. It does not wait."""

    @abstractmethod
    def detach(self) -> list[Record]:
        """Let go of the target, and give the last records."""

    @abstractmethod
    def follows_anything(self) -> bool: ...

    @abstractmethod
    def processes(self) -> list[int]:
        """The ids of those that it follows."""

    def defer(self) -> None:  # noqa: B027
        """From now on it may give a Deferred in the place of a call."""

    def totals(self) -> list[Record]:
        """Exact counts, if it has any besides the calls themselves."""
        return []

    def blocked(self) -> list[Unfinished]:
        """The calls in progress, if it can tell while it is attached."""
        return []

    def learn(self, snapshots: list[Record]) -> None:  # noqa: B027
        """The state is about to rely on these threads and descriptors."""
