"""Runs `diag check` and `diag fleet` on a lab host."""

import json

from tests.lab.confirming import assert_commands_work
from tests.support import DIAG


def report_of(host, command, *arguments, seconds=2, user=None):
    options = ("--format=json", f"--duration={seconds}")
    run = host.run(*DIAG, command, *options, *arguments, check=False, user=user)
    assert run.returncode in (0, 1, 3), run.stderr
    report = json.loads(run.stdout)
    assert run.returncode == {"clear": 0, "problem": 1, "inconclusive": 3}[report["verdict"]]
    return report


def check(host, *arguments, **options):
    """The report, whose confirm commands have been tried if it is of this host."""
    report = report_of(host, "check", *arguments, **options)
    if not report["nodes"]:
        assert_commands_work(host, report)
    return report


def roots(report):
    return [each["key"] for each in report["findings"] if each["explained_by"] is None]


def chain(report):
    """The ids of the first root cause and of its symptoms."""
    root = report["findings"][0]["key"]
    return [
        each["id"] for each in report["findings"] if root in (each["key"], each["explained_by"])
    ]


def daemons(report):
    return {each["name"]: each["state"] for each in report["daemons"]}


def rows(report):
    return {
        each["nodes"]: (each["state"], each["scheduler_state"], *each["findings"])
        for each in report["nodes"]
    }


def assert_clear(report):
    assert report["verdict"] == "clear", (report["findings"], report["leads"], report["notes"])
