"""The process that opens the target's libraries. It answers lines of JSON on standard input."""

import json
import resource
import signal
import sys
from collections.abc import Iterable, Set
from itertools import groupby, takewhile
from operator import attrgetter
from typing import Any

from diag._live.stacks.modules import Module, open_module
from diag._live.stacks.spaces import Frames, Spaces

LONGEST_TASK = 30  # seconds; ends a helper that is stuck when diag is no longer there to do it
_DEVICE = attrgetter("device")


def serve(target: int, dead_devices: Set[str]) -> None:
    def opener(pid: int, modules: Iterable[Module]) -> dict[Module, int]:
        files: dict[Module, int] = {}
        readable = (m for m in modules if m.inode and m.device not in dead_devices)
        for device, group in groupby(sorted(readable, key=_DEVICE), key=_DEVICE):
            _say(opening=device)
            files |= {m: fd for m in group if (fd := open_module(pid, m)) is not None}
        _say(opening=None)
        return files

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core file would hold stack bytes
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    signal.alarm(LONGEST_TASK)
    spaces = Spaces(target, opener)
    signal.alarm(0)
    for line in sys.stdin:
        signal.alarm(LONGEST_TASK)
        frames = _answer(spaces, json.loads(line))
        signal.alarm(0)
        _say(frames=frames)


def _answer(spaces: Spaces, question: dict[str, Any]) -> Frames:
    pid = question["pid"]
    if "addresses" in question:
        return spaces.resolve(pid, lambda space: list(map(space.frame, question["addresses"])))
    registers, stack = bytes.fromhex(question["registers"]), bytes.fromhex(question["stack"])
    # Beyond code of unknown origin, libdw only guesses.
    return list(takewhile(bool, spaces.resolve(pid, lambda space: space.unwind(registers, stack))))


def _say(**message: object) -> None:
    print(json.dumps(message), flush=True)
