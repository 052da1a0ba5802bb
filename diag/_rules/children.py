"""The children that a process waits for, and which of them are a site's scripts."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import NamedTuple

from diag._daemons import profile_named, profiles
from diag._model.calls import Call
from diag._state.state import State
from diag._state.trackers.config import Config
from diag._state.trackers.waits import Wait, Waits


class ChildWait(NamedTuple):
    wait: Wait
    pid: int
    executed: Call | None  # the child's exec, if it was traced

    @property
    def child(self) -> str:
        """The child in words."""
        words = (
            re.findall(r'"((?:[^"\\]|\\.)*)"', self.executed.argument(1)) if self.executed else []
        )
        return f"its child {self.pid} ({' '.join(words)})" if words else f"its child {self.pid}"


def child_waits(state: State) -> Iterator[ChildWait]:
    """The long waits for one child in particular. A supervisor waits for any."""
    for wait in state[Waits]:
        if pid := wait.longest.awaited_child:
            child = wait.task.process.trace.tasks.get(pid)
            yield ChildWait(wait, pid, child.process.executed if child else None)


def script_in(state: State, daemon: str | None, command: Sequence[str]) -> str | None:
    """The path of the site's script that a command of this daemon's runs, if it runs one."""
    owners = (each for each in profiles() if daemon in each.programs)
    profile = profile_named(daemon) or next(owners, None)
    if not profile:
        return None
    patterns = list(filter(None, map(state[Config].value, profile.script_settings)))
    for word in command[:2]:  # the second follows an interpreter
        is_configured = any(fnmatchcase(word, pattern) for pattern in patterns)
        if is_configured or PurePosixPath(word).name.startswith(profile.scripts):
            return word
    return None
