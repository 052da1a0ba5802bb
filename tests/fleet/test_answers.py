import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diag._fleet.answers import answer_in, generalised
from diag._fleet.ssh import Reply
from tests.fleet.support import answer, finding, lead, reply, report


@pytest.mark.parametrize(
    ("status", "stderr", "state"),
    [
        (255, "ssh: connect to host cn1 port 22: No route to host", "unreachable"),
        (255, "root@cn1: Permission denied (publickey).", "unreachable"),
        (255, "Connection timed out during banner exchange\nConnection to 192.0.2.1 port 22 timed out", "slow"),
        (1, "sudo: a password is required", "unprivileged"),
        (1, "bob is not in the sudoers file.", "unprivileged"),
        (1, "sudo: diag: command not found", "failed"),
        (127, "bash: line 1: diag: command not found", "failed"),
        (2, "diag: Not allowed to trace PID 7.\nRun diag as root.", "unprivileged"),
        (2, "diag: No process is called slurmd.", "failed"),
        (2, "diag: No process is called 'slurmd'.\nIts log shows permission-denied: /x.", "failed"),
        (2, "diag: Cannot unpack to /root/x.", "failed"),
        (137, "", "failed"),
        (1, "Traceback (most recent call last):", "failed"),
        (0, "", "garbled"),
    ],
)  # fmt: skip
def test_a_failure_is_named(status, stderr, state):
    assert reply("cn1", status, stderr=stderr).state == state


@pytest.mark.parametrize(
    ("status", "stdout"),
    [
        (0, "Welcome!"),
        (0, report()[:-20]),
        (0, '{"verdict": "clear"}'),
        (0, '{"schema": 2, "verdict": "clear"}'),
        (0, '{"schema": 1, "verdict": "fine"}'),
        (0, '{"schema": 1, "verdict": "clear", "notes": 3}'),
        (0, '{"schema":' * 100_000),
        (1, report()),
        (137, report()),
        (0, report(finding("disk-full")).replace('"problem"', '"clear"')),
        (1, '{"schema": 1, "verdict": "problem"}'),
        (1, report(finding("fd-leak"), finding("fd-limit", explained_by="absent"))),
        (0, report(leads=(lead("a"),))),
    ],
    ids=range(13),
)
def test_anything_but_a_whole_consistent_report_is_garbled(status, stdout):
    assert reply("cn1", status, stdout).state == "garbled"


def test_a_login_script_may_print_around_the_report():
    noise = 'Quota {home}: 90%\n{"last_login": "today"}\n'
    assert reply("cn1", 0, f"{noise}{report()}logout\n", "Loading modules").state == "clear"


def test_a_later_release_may_add_fields():
    document = json.loads(report(finding("disk-full")))
    document["novelty"] = document["findings"][0]["novelty"] = 1
    assert reply("cn1", 1, json.dumps(document)).state == "problem"


def test_equal_failures_get_equal_reasons():
    errors = (
        "Warning: Permanently added '{0}'\nssh: connect to {0}.example.org (192.0.2.{1}): refused"
    )
    reasons = {reply(f"cn{n}", 255, stderr=errors.format(f"cn{n}", n)).reason for n in (1, 2)}
    assert reasons == {"connect to NODE.example.org (ADDRESS): refused"}


def test_only_the_whole_name_of_the_node_is_generalised():
    keys = [finding(f"name-not-resolved:{name}") for name in ("cn1", "cn10", "cn1-ib")]
    assert [each.key.partition(":")[2] for each in answer("cn1", *keys).findings] == [
        "NODE",
        "cn10",
        "cn1-ib",
    ]


@given(st.integers(0, 255), st.binary(), st.binary())
def test_noise_is_never_a_diagnosis(status, stdout, stderr):
    noise = Reply("cn1", status=status, stdout=bytearray(stdout), stderr=bytearray(stderr))
    result = answer_in(noise, "slurmd")
    assert result.state in ("unreachable", "slow", "unprivileged", "garbled", "failed")


def test_a_time_of_day_is_no_address():
    assert (
        generalised("at 14:30:00, fe80::1 and 10:20:30:40::5", "cn1")
        == "at 14:30:00, ADDRESS and ADDRESS"
    )
