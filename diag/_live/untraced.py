"""The stand-in for a back end, where a daemon is only looked at through /proc and its logs."""

from diag._live.options import Follow
from diag._live.target import Target
from diag._live.tracer import Tracer
from diag._model.events import UNTRACED
from diag._model.records import Record


class Untraced(Tracer):
    name = UNTRACED

    def __init__(self, target: Target, follow: Follow) -> None:
        self._target, self._follow = target, follow

    def attach(self) -> None:
        pass

    def take(self) -> list[Record]:
        return []

    def detach(self) -> list[Record]:
        return []

    def follows_anything(self) -> bool:
        return self._target.is_running()

    def processes(self) -> list[int]:
        return self._target.processes(self._follow) if self._target.is_running() else []
