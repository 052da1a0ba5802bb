import re
import subprocess
from dataclasses import replace

import pytest

import diag
from diag._report import Format, render
from diag._report.nagios import status_of
from tests.report.samples import ALL, CAUSE, FLEET, SICK, UNNAMED, tainted
from tests.support import require_programs

DOUBTFUL = replace(SICK, findings=(replace(CAUSE, confidence=diag.Confidence.POSSIBLE),))


@pytest.mark.parametrize(
    ("diagnosis", "status", "word"),
    [(UNNAMED, 0, "OK"), (DOUBTFUL, 1, "WARNING"), (SICK, 2, "CRITICAL"), (FLEET, 3, "UNKNOWN")],
)
def test_the_plugin_line(diagnosis, status, word):
    line, figures = render(diagnosis, Format.NAGIOS).splitlines()[0].split(" | ")
    assert status_of(diagnosis) == status
    assert line.startswith(f"DIAG {word} - ")
    assert all(re.fullmatch(r"\w+=[\d.]+s?;;;0", figure) for figure in figures.split())


def test_the_plugin_names_the_cause_and_counts_the_symptom_apart():
    line = render(SICK, Format.NAGIOS).splitlines()[0]
    assert line.startswith("DIAG CRITICAL - self-message-loop: The collector sends")
    assert "| problems=1;;;0 symptoms=1;;;0 calls=1204113;;;0 errors=4113;;;0 lost=7" in line
    assert "nodes_unreachable=1;" in render(FLEET, Format.NAGIOS)


def test_the_gauges():
    lines = render(SICK, Format.PROMETHEUS).splitlines()
    assert 'diag_verdict{process="condor_collector",verdict="problem"} 1.0' in lines
    assert 'diag_verdict{process="condor_collector",verdict="clear"} 0.0' in lines
    assert 'diag_problems{process="condor_collector"} 1.0' in lines
    assert sum(line.startswith("diag_finding{") for line in lines) == 2
    assert 'diag_nodes{process="slurmd",state="clear"} 98.0' in render(FLEET, Format.PROMETHEUS)


@pytest.mark.parametrize("diagnosis", [*ALL, tainted(SICK, '"\\\n\udcff')])
def test_promtool_accepts_the_gauges(diagnosis):
    require_programs("promtool")
    report = render(diagnosis, Format.PROMETHEUS).encode()
    check = subprocess.run(["promtool", "check", "metrics"], input=report, capture_output=True)
    assert (check.returncode, check.stdout + check.stderr) == (0, b"")
