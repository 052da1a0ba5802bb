"""One run of strace, under its keeper."""

import os
import select
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from diag._live.helpers import start_helper
from diag._live.installing import install_command
from diag._live.programs import trusted_program
from diag._live.strace import keeper
from diag._live.tracer import Unavailable

_MOST_AT_ONCE = 1 << 20  # bytes, so that a backlog does not keep diag from its other duties

_BUNDLED = Path(sys.prefix, "diag-bin/strace")  # in the standalone file


def find_strace() -> str:
    if _BUNDLED.exists():
        return str(_BUNDLED)
    if path := trusted_program("strace"):
        return path
    raise Unavailable("strace is not installed.", f"Install it: {install_command('strace')}")


class Session:
    def __init__(self, command: Sequence[str], seconds: float) -> None:
        self._keeper = start_helper(
            keeper.__file__,
            str(seconds),
            *command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "LC_ALL": "C"},
        )
        assert self._keeper.stdout
        self._output = self._keeper.stdout
        self._partial = b""
        self.has_ended = self.has_more = False

    def lines(self, wait: float = 0) -> list[str]:
        data = self._partial
        while not self.has_ended and len(data) < _MOST_AT_ONCE:
            if not select.select([self._output], [], [], wait)[0]:
                break
            more, wait = os.read(self._output.fileno(), _MOST_AT_ONCE), 0
            data, self.has_ended = data + more, not more
        self.has_more = len(data) >= _MOST_AT_ONCE
        whole, _, self._partial = data.rpartition(b"\n")
        return [line for line in whole.decode("utf-8", "replace").split("\n") if line]

    def end(self) -> None:
        """Ask strace to let go. Its last lines are still to be read."""
        assert self._keeper.stdin
        self._keeper.stdin.close()

    def rest(self) -> list[str]:
        """The lines that are left, up to the end or a long silence."""
        lines, heard = [], time.monotonic()
        while not self.has_ended and time.monotonic() - heard < 3 * keeper.GRACE:
            if more := self.lines(0.1):
                lines += more
                heard = time.monotonic()
        return lines

    def close(self) -> None:
        self.end()
        self._output.close()
        try:
            self._keeper.wait(2 * keeper.GRACE)
        except subprocess.TimeoutExpired:
            self._keeper.kill()  # and strace dies with it
            self._keeper.wait()
