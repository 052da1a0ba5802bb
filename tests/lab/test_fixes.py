"""An administrator mends a fault in a real cluster, and attaches again."""

import pytest

from tests.lab import slurm, sshd
from tests.lab.scenarios import SCENARIOS
from tests.lab.test_real_daemons import attach, causes
from tests.support import wait_for

pytestmark = pytest.mark.lab


def assert_mended(report, cause):
    assert report["verdict"] == "clear", (report["findings"], report["leads"], report["notes"])
    assert cause in [each["id"] for each in report["past"]]


def test_munged_is_started_again(lab):
    host, daemon = SCENARIOS["slurm-munged-down"](lab)
    assert causes(attach(host, daemon)) == ["munge-down"]
    host.run("munged", user="munge")
    assert_mended(attach(host, daemon), "munge-down")


def test_a_node_stays_down_until_it_answers(lab):
    cluster = slurm.Slurm(lab, settings="SlurmdTimeout=6\n").start()
    cluster.nodes["cn01"].stop("slurmd")
    cluster.wait_for_log("setting DOWN")
    report = attach(cluster.controller, "slurmctld")
    assert set(causes(report)) == {"peer-unreachable"}
    cluster.nodes["cn01"].start("slurmd")
    cluster.wait_for_log("Node cn01 now responding")
    assert_mended(attach(cluster.controller, "slurmctld"), "peer-unreachable")


def test_a_node_boots_before_its_controller(lab):
    cluster = slurm.Slurm(lab, ["cn01"]).start()
    node = cluster.nodes["cn01"]
    cluster.controller.stop("slurmctld")
    cluster.restart_slurmd(node)
    wait_for(lambda: "Unable to register" in node.read(slurm.NODE_LOG), "a try to register")
    assert causes(attach(node, "slurmd")) == ["peer-unreachable"]
    cluster.controller.start("slurmctld", user="slurm")
    cluster.stream_jobs()
    assert_mended(attach(node, "slurmd"), "peer-unreachable")


def test_the_configuration_is_made_the_same(lab):
    cluster = slurm.Slurm(lab, subnet="192.0.2").start()
    sshd.trust(cluster.controller, lab.hosts.values())
    node = cluster.nodes["cn01"]
    node.append(slurm.CONFIGURATION, "MessageTimeout=20\n")
    cluster.restart_slurmd(node)
    cluster.wait_for_log("different slurm.conf")
    assert causes(attach(cluster.controller, "slurmctld")) == ["slurm-config-mismatch"]
    node.write(slurm.CONFIGURATION, cluster.controller.read(slurm.CONFIGURATION))
    cluster.controller.run("scontrol", "reconfigure")
    assert_mended(attach(cluster.controller, "slurmctld"), "slurm-config-mismatch")


def test_room_is_made_for_the_state(lab):
    host, daemon = SCENARIOS["slurm-state-full"](lab)
    assert causes(attach(host, daemon)) == ["disk-full"]
    host.path(f"{slurm.STATE}/filler").unlink()
    wait_for(lambda: "WEXITSTATUS 0" in host.read(slurm.CONTROLLER_LOG), "a job to finish")
    assert_mended(attach(host, daemon, seconds=10), "disk-full")
