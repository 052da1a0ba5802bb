"""diag on real schedulers, run on their host and given only the daemon's name."""

import json

import pytest

from tests.lab.hosts import Lab
from tests.lab.scenarios import SCENARIOS
from tests.support import DIAG


def attach(host, daemon, backend="ebpf", seconds=4):
    options = ("--format=json", f"--backend={backend}", f"--duration={seconds}")
    pids = [process.pid for process in host.processes(daemon)]
    run = host.run(*DIAG, "attach", *options, daemon, check=False)
    assert run.returncode in (0, 1, 3), run.stderr
    report = json.loads(run.stdout)
    assert report["capture"]["backend"] == backend
    assert host.pid(daemon) == pids[0], "the daemon is still running"
    return report


def causes(report):
    return [each["id"] for each in report["findings"] if each["explained_by"] is None]


@pytest.fixture
def lab():
    with Lab() as lab:
        yield lab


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
