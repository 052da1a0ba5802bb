"""The reports of a real process, as monitoring and a browser get them."""

import os
import shlex
import subprocess

import pytest

from tests.support import DIAG, ROOT, run_diag
from tests.victims.harness import require_tracers, running, victim_command

# NHC's own die ends the run; both print their message.
NHC = """
    die() { echo "die $*"; }
    log() { echo "log $*"; }
    source "$0"
    check_diag "$@"
"""


def check(tmp_path, *arguments, installed=True):
    command = tmp_path / "diag"
    if installed:
        command.write_text(f'#!/bin/sh\nexec {shlex.join(DIAG)} "$@"\n')
        command.chmod(0o755)
    script = ["bash", "-c", NHC, ROOT / "contrib/nhc/diag.nhc", *map(str, arguments)]
    run = subprocess.run(script, env=os.environ | {"DIAG": command}, capture_output=True, text=True)
    return run.returncode, run.stdout


@pytest.fixture
def victim(tmp_path, request):
    require_tracers()
    mode = getattr(request, "param", "sick")
    with running(victim_command("munge_down", mode, tmp_path), tmp_path) as process:
        yield process.pid


def test_nhc_fails_a_sick_node_with_one_line(victim, tmp_path):
    status, said = check(tmp_path, victim)
    assert (status, said.count("\n")) == (1, 1)
    assert said.startswith("die 1 check_diag:  munge-down: ")
    assert "|" not in said


@pytest.mark.parametrize("victim", ["healthy"], indirect=True)
def test_nhc_passes_a_healthy_node(victim, tmp_path):
    assert check(tmp_path, victim) == (0, "")


@pytest.mark.parametrize(("installed", "reason"), [(True, "DIAG UNKNOWN"), (False, "status 127")])
def test_nhc_does_not_drain_a_node_of_which_it_cannot_tell(tmp_path, installed, reason):
    status, said = check(tmp_path, "no-such-daemon", installed=installed)
    assert (status, said[:4]) == (0, "log ")
    assert reason in said


def test_html_marks_live_evidence_and_gives_its_context(victim):
    page = run_diag("attach", victim, "--duration", 2, "--format", "html").stdout
    assert 'class="mark cause"' in page
    assert 'class="cited"' in page.partition('id="context"')[2]


def test_the_diagnosis_is_printed_when_the_disk_is_full(victim):
    run = run_diag("attach", victim, "--duration", 2, "--output", "/dev/full")
    assert run.returncode == 2
    assert "CAUSE  munge-down" in run.stdout
    assert "Cannot write the report to /dev/full: No space left on device" in run.stderr
