"""--push, to nodes of a Slurm cluster that have neither diag nor Python."""

import json
import shutil
import signal
import subprocess
import sys
from glob import glob

import psutil
import pytest

from tests.lab import slurm, sshd
from tests.lab.checking import report_of, rows
from tests.lab.hosts import ENVIRONMENT, USER, Lab
from tests.support import DIAG, ROOT, require_programs, wait_for

pytestmark = [pytest.mark.lab, pytest.mark.install]

FILE = "/srv/diag"
PUSH = f"--push-file={FILE}"
LOG_HELD = f"deleted-file-held:{slurm.NODE_LOG}"


@pytest.fixture(scope="module")
def cluster(standalone):
    """cn01 is healthy and cn02 has lost its log. Only cn03 has diag."""
    with Lab() as lab:
        cluster = slurm.Slurm(lab, ["cn01", "cn02", "cn03"], subnet="192.0.2").start()
        sshd.trust(cluster.controller, lab.hosts.values())
        cluster.controller.make_folders("root", "/srv")
        shutil.copy(standalone, cluster.controller.path(FILE))
        cluster.nodes["cn02"].path(slurm.NODE_LOG).unlink()
        for node in map(cluster.nodes.get, ("cn01", "cn02")):
            for folder in {sys.prefix, sys.base_prefix, str(ROOT)} - {"/usr", "/usr/local"}:
                node.run("mount", "-t", "tmpfs", "-o", "ro", "none", folder, check=False)
            for python in glob("/usr/bin/python3.*"):
                node.run("mount", "--bind", "/dev/null", python)
            assert node.run("sh", "-c", "diag -h || python3 -V", check=False).returncode
        yield cluster


def files_of(node):
    return node.run("find", "/root", "/home", "/tmp", "/var/tmp", "/dev/shm").stdout


@pytest.fixture(autouse=True)
def nothing_is_left_behind(cluster):
    def state():
        return [(files_of(node), node.processes("python3")) for node in cluster.nodes.values()]

    before = state()
    yield
    wait_for(lambda: state() == before, "the nodes to be as they were")


def fleet(cluster, *arguments):
    return report_of(cluster.controller, "fleet", *arguments)


def test_the_standalone_file_pushes_itself(cluster):
    command = FILE, "fleet", "-w", "cn[01-03]", "--duration=2", "--format=json"
    without, pushed = (
        json.loads(cluster.controller.run(*command, *more, check=False).stdout)
        for more in ([], ["--push"])
    )
    assert rows(without) == {"cn[01-02]": ("failed", "idle"), "cn03": ("clear", "idle")}
    assert "--push" in without["nodes"][0]["summary"]
    assert rows(pushed) == {"cn02": ("problem", "idle", LOG_HELD), "cn[01,03]": ("clear", "idle")}


def test_check_pushes_and_passes_over_noexec(cluster):
    node = cluster.nodes["cn02"]
    node.run("mount", "-t", "tmpfs", "-o", "noexec", "none", "/var/tmp")
    report = report_of(cluster.controller, "check", "--node=cn02", PUSH)
    node.run("umount", "/var/tmp")
    assert rows(report) == {"cn02": ("problem", "idle", LOG_HELD)}


def test_python_pushes_to_a_jobs_nodes(cluster):
    job = cluster.submit("sleep 60", "--hold", nodes="cn02").stdout.strip()
    check = f"diag.check(job={job}, push={FILE!r}, duration=2)"
    program = f"import diag; print(*(each.key for each in {check}.findings))"
    from_python = cluster.controller.run(sys.executable, "-c", program).stdout
    report = report_of(cluster.controller, "check", f"--job={job}", PUSH)
    cluster.controller.run("scancel", job)
    assert from_python.split() == [LOG_HELD]
    assert rows(report) == {"cn02": ("problem", "idle", LOG_HELD)}


def test_through_sudo_from_a_c_shell(cluster):
    require_programs("sudo", "tcsh")
    node = cluster.nodes["cn02"]
    node.write("/etc/sudoers", f"{USER} ALL=NOPASSWD: ALL\n", mode=0o440)
    node.run("sed", "-i", f"/^{USER}:/s,/bin/sh,/usr/bin/tcsh,", "/etc/passwd")
    report = fleet(cluster, "-w", "cn02", PUSH, "--user", USER, "--sudo", "slurmd")
    assert rows(report) == {"cn02": ("problem", "idle", LOG_HELD)}


def test_a_copy_that_was_changed_on_the_way_is_not_run(cluster):
    node = cluster.nodes["cn01"]
    sshd.start_sshd(node, 'ForceCommand sed 2s/diag/DIAG/ | sh -c "$SSH_ORIGINAL_COMMAND"\n')
    (row,) = fleet(cluster, "-w", "cn01", PUSH)["nodes"]
    sshd.start_sshd(node)
    assert (row["state"], "SHA-256" in row["summary"]) == ("failed", True)


def test_each_machine_needs_its_own_file(cluster, built):
    shutil.copy(built("aarch64"), cluster.controller.path("/srv/for-arm"))
    cluster.controller.run("mount", "-t", "tmpfs", "none", ROOT / "dist", check=False)
    (row,) = fleet(cluster, "-w", "cn01", "--push-file=/srv/for-arm")["nodes"]
    assert (row["state"], "no diag-x86_64 to push" in row["summary"]) == ("failed", True)


def test_nodes_clean_up_when_the_head_stops_waiting(cluster):
    command = cluster.controller.command(*DIAG, "fleet", "-w", "cn01", PUSH, "--duration=5")
    with subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True) as head:
        wait_for(lambda: cluster.nodes["cn01"].processes("python3"), "diag to run on the node")
        psutil.Process(head.pid).children()[0].send_signal(signal.SIGINT)
        assert "interrupted before it answered" in head.communicate()[0]
