"""Helpers that tests of every stage share."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

from tests.tiers import require_mark

ROOT = Path(__file__).resolve().parent.parent
CAPTURES = ROOT / "captures"
NOBODY = 65534  # a uid and a gid
DIAG = [sys.executable, "-m", "diag"]
TRACERS = ("strace", "ltrace", "gdb")


def require(condition, reason):
    """Skip a test that cannot run here; with DIAG_REQUIRE_LIVE set, as in CI, fail it."""
    if not condition:
        (pytest.fail if os.environ.get("DIAG_REQUIRE_LIVE") else pytest.skip)(f"needs {reason}")


def require_root():
    require_mark("live", "root")
    require(os.geteuid() == 0, "root")


def require_programs(*names):
    for name in names:
        if name in TRACERS:
            require_mark("live", name)
        require(shutil.which(name), name)


def wait_for(condition, what, seconds=120):
    """The condition's first true value. The deadline is for a hang, not for a busy machine."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Gave up waiting for {what}.")
        time.sleep(0.05)
    return value


def run_diag(*arguments, **options):
    command = [*DIAG, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)


def report_of(command, *arguments, **options):
    """The JSON report of a command."""
    run = run_diag(command, "--format", "json", *arguments, **options)
    assert run.returncode in (0, 1, 3), run.stderr
    return json.loads(run.stdout)


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text).lstrip("\n"))


def ids(diagnosis):
    return [finding.id for finding in diagnosis.findings]


def roots(diagnosis):
    return [finding.id for finding in diagnosis.findings if finding.explained_by is None]
