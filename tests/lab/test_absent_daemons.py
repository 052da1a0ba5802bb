"""Daemons that are dead, that come back under another name, or that have no log file."""

import re

import pytest

from tests.lab import slurm
from tests.lab.hosts import Lab
from tests.lab.test_real_daemons import attach
from tests.support import DIAG, require_programs, wait_for

pytestmark = pytest.mark.lab


@pytest.fixture
def cluster():
    with Lab() as lab:
        yield slurm.Slurm(lab, ["cn01"])


def ending(host):
    run = host.run(*DIAG, "attach", "slurmctld", check=False)
    assert run.returncode == 2
    return " ".join(run.stderr.split())


def test_attach_says_how_it_ended(cluster):
    head = cluster.start().controller
    head.stop("slurmctld")
    assert "orderly shutdown" in ending(head)

    head.write(f"{slurm.STATE}/clustername", "another")
    head.run("slurmctld", "-D", user="slurm", check=False)
    assert "CLUSTER NAME MISMATCH" in ending(head)

    head.write(f"{slurm.STATE}/clustername", "lab")
    head.start("slurmctld", user="slurm")
    wait_for(lambda: head.read(slurm.CONTROLLER_LOG).count("Running as primary") > 1, "slurmctld")
    head.processes("slurmctld")[0].kill()
    wait_for(lambda: not head.processes("slurmctld"), "slurmctld to end")
    assert "may have been killed" in ending(head)


def test_the_journal_stands_in_for_a_log_file(cluster):
    require_programs("journalctl")
    node = cluster.nodes["cn01"]
    node.write("/etc/machine-id", f"{'1' * 32}\n")
    node.write("/etc/systemd/journald.conf", "[Journal]\nReadKMsg=no\nAudit=\nStorage=volatile\n")
    node.run("mount", "-t", "cgroup2", "-o", "ro", "none", "/sys/fs/cgroup")  # journald reads it
    node.start("env", "SYSTEMD_LOG_TARGET=console", "/usr/lib/systemd/systemd-journald")
    wait_for(node.path("/run/systemd/journal/stdout").exists, "journald")
    node.start("systemd-cat", "sh", "-c", "echo error: the ledger is jammed; exec sleep 600")
    wait_for(lambda: "jammed" in node.run("journalctl").stdout, "its message")
    report = attach(node, "sleep", seconds=1)
    assert len(report["leads"]) == 1, report["notes"]
    (lead,) = report["leads"]
    assert lead["evidence"][0]["source"] == "journal"
    assert "the ledger is jammed" in lead["evidence"][0]["text"]


def watched_pids(host):
    return re.findall(r"Watching \S+ \(pid (\d+)\)", host.read("/tmp/console"))


def test_watch_finds_slurmctld_again_under_debians_other_name(cluster):
    head = cluster.start().controller
    head.start(*DIAG, "watch", "slurmctld")
    wait_for(lambda: watched_pids(head), "the watch")
    head.stop("slurmctld")
    head.run("cp", "/usr/sbin/slurmctld", "/tmp/slurmctld-wlm")
    head.start("/tmp/slurmctld-wlm", "-D", user="slurm")
    wait_for(lambda: watched_pids(head)[1:], "the watch to find it")
    assert watched_pids(head)[-1] == head.run("pgrep", "-ox", "slurmctld-wlm").stdout.strip()


@pytest.mark.parametrize("wanted", ["pbs_server", "pbs_server.bin"])
def test_watch_follows_a_daemon_through_its_launcher(cluster, wanted):
    host = cluster.controller
    host.run("cp", "/usr/bin/sleep", "/tmp/pbs_server.bin")
    launcher = "#!/bin/sh\nread go < /tmp/go\nexec /tmp/pbs_server.bin 600\n"
    host.write("/tmp/pbs_server", launcher, mode=0o755)
    host.run("mkfifo", "/tmp/go")
    host.start("/tmp/pbs_server.bin", "600")
    host.pid("pbs_server.bin")
    host.start(*DIAG, "watch", "--format=json", wanted)
    wait_for(lambda: watched_pids(host), "the watch")
    host.stop("pbs_server.bin")
    host.start("/tmp/pbs_server")
    wait_for(lambda: watched_pids(host)[1:], "the watch to find the launcher")
    host.run("sh", "-c", "echo > /tmp/go")
    host.pid("pbs_server.bin")
    assert watched_pids(host)[1] == host.run("pgrep", "-x", "pbs_server.bin").stdout.strip()
    host.kill("pbs_server.bin")
    wait_for(lambda: "killed-by-signal" in host.read("/tmp/console"), "its end to be seen")
