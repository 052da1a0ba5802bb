"""Runs a command and says what it cost."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
# An installed diag has its bytecode, so the measured one may keep its own.
ENVIRONMENT = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}


class Cost(NamedTuple):
    cpu: float  # seconds, user and system
    megabytes: float  # peak resident size


def python(*arguments: object, stdin: int | None = None, checkout: Path = ROOT) -> Cost:
    command = [sys.executable, *map(str, arguments)]
    child = subprocess.Popen(
        command, cwd=checkout, env=ENVIRONMENT, stdin=stdin, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode not in (0, 1, 3):
        sys.exit(f"{command} ended with status {child.returncode}.")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def analyze(path: object, stdin: int | None = None) -> Cost:
    return python("-m", "diag", "analyze", path, stdin=stdin)
