"""diag on real schedulers, run on their host and given only the daemon's name."""

import json

import pytest

from diag._daemons import profiles
from diag._diagnose import templates
from tests.lab import slurm
from tests.lab.confirming import assert_commands_work
from tests.lab.scenarios import SCENARIOS
from tests.support import DIAG

pytestmark = pytest.mark.lab


def attach(host, daemon, backend="ebpf", seconds=4):
    options = ("--format=json", f"--backend={backend}", f"--duration={seconds}")
    pids = [process.pid for process in host.processes(daemon)]
    run = host.run(*DIAG, "attach", *options, daemon, check=False)
    assert run.returncode in (0, 1, 3), run.stderr
    report = json.loads(run.stdout)
    assert report["capture"]["backend"] == backend
    assert host.pid(daemon) == pids[0], "the daemon is still running"
    assert_commands_work(host, report)
    return report


def diagnosis_on(host, *arguments):
    run = host.run(*DIAG, arguments[0], "--format=json", *arguments[1:], check=False)
    assert run.returncode == 1, run.stdout + run.stderr
    report = json.loads(run.stdout)
    assert_commands_work(host, report)
    return report


def causes(report):
    return [each["id"] for each in report["findings"] if each["explained_by"] is None]


@pytest.mark.parametrize(
    ("scenario", "cause", "named"),
    [
        ("condor-self-forward", "self-message-loop", "9618"),
        ("condor-silent-dns", "dns-timeout", "127.0.0.53"),
        ("slurm-stale-relay", "slurm-relay-cannot-resolve", "vm"),
        ("slurm-munged-down", "munge-down", "munge"),
        ("slurm-deleted-log", "deleted-file-held", "/var/log/slurm/slurmctld.log"),
    ],
)
def test_the_planted_fault_is_the_one_cause(lab, scenario, cause, named):
    report = attach(*SCENARIOS[scenario](lab), seconds=6)
    assert causes(report) == [cause], report["findings"]
    assert named in report["findings"][0]["summary"]


def test_a_schedd_blocked_on_a_lock_gets_the_holder_named(lab):
    host, daemon = SCENARIOS["condor-locked-log"](lab)
    holder = host.read("/tmp/locked")
    report = attach(host, daemon)
    assert causes(report) == ["file-lock-wait"], report["findings"]
    assert all(word in report["findings"][0]["summary"] for word in ("job.log", "python3", holder))


@pytest.mark.parametrize(
    ("scenario", "cause"),
    [
        ("slurm-key-mismatch", "munge-key-mismatch"),
        ("slurm-low-memory", "slurm-node-resources"),
        ("slurm-config-mismatch", "slurm-config-mismatch"),
    ],
)
def test_a_fault_on_a_node_is_named_from_the_controllers_log(lab, scenario, cause):
    host, _ = SCENARIOS[scenario](lab)
    report = diagnosis_on(host, "analyze", slurm.CONTROLLER_LOG)
    assert causes(report)[0] == cause
    assert any("ssh cn0" in command for command in report["findings"][0]["confirm"])


def test_a_command_that_cannot_reach_the_controller(lab):
    host, _ = SCENARIOS["slurm-controller-down"](lab)
    assert causes(diagnosis_on(host, "run", "--", "squeue")) == ["peer-unreachable"]


def test_a_controller_that_starts_on_a_taken_port_or_a_bad_setting(lab):
    host, daemon = SCENARIOS["slurm-idle"](lab)
    host.run("sed", "-i", "s/slurmctld.pid/second.pid/", slurm.CONFIGURATION)
    assert causes(diagnosis_on(host, "run", "--", daemon, "-D")) == ["address-in-use"]
    host.stop(daemon)
    host.append(slurm.CONFIGURATION, "NoSuchKey=1\n")
    assert causes(diagnosis_on(host, "run", "--", daemon, "-D")) == ["bad-configuration"]


def test_every_command_in_the_profiles_that_needs_no_value(lab):
    for scenario, family in (("slurm-idle", "Slurm"), ("condor-idle", "HTCondor")):
        host, _ = SCENARIOS[scenario](lab)
        advice = [
            each
            for profile in profiles()
            if profile.family == family.lower()
            and profile.name not in ("slurmdbd", "condor_dagman")
            for each in profile.advice.values()
        ]
        commands = {step.text for each in advice for step in each.confirm}
        fixed = sorted(filter(None, (templates.command(text, {}) for text in commands)))
        assert len(fixed) > 5
        assert_commands_work(host, {"findings": [{"confirm": fixed}]})


@pytest.mark.parametrize("backend", ["ebpf", "strace"])
def test_slurmctld_with_a_full_state_directory(lab, backend):
    report = attach(*SCENARIOS["slurm-state-full"](lab), backend)
    assert causes(report) == ["disk-full"], report["findings"]
    assert "/var/spool/slurmctld" in report["findings"][0]["summary"]


@pytest.mark.parametrize(
    ("scenario", "backend", "others"),
    [
        ("slurm-idle", "ebpf", []),
        ("slurm-idle", "strace", []),
        ("slurm-jobs", "ebpf", [("cn01", "slurmd"), ("ctl1", "munged")]),
        ("slurm-jobs", "strace", []),
        ("slurm-relay", "ebpf", [("ctl1", "slurmctld")]),
        ("condor-idle", "ebpf", [("cm.example.org", "condor_collector")]),
        ("condor-jobs", "ebpf", [("cm.example.org", "condor_collector")]),
    ],
)
def test_healthy_daemons_are_clear(lab, scenario, backend, others):
    first = SCENARIOS[scenario](lab)
    for host, daemon in [first, *((lab.hosts[name], daemon) for name, daemon in others)]:
        report = attach(host, daemon, backend)
        assert report["verdict"] == "clear", (daemon, report["findings"], report["notes"])
