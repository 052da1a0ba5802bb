"""Plain `diag check` on real Slurm and HTCondor."""

import json
import subprocess
import sys
import time
from functools import partial

import pytest

from diag._causes.jobs.stalled_scripts import TOO_LONG
from tests.lab import accounting, condor, slurm
from tests.lab.checking import assert_clear, chain, check, daemons, report_of, roots
from tests.lab.hosts import USER
from tests.lab.scenarios import SCENARIOS
from tests.report.test_nhc import NHC
from tests.support import DIAG, ROOT, wait_for

pytestmark = pytest.mark.lab


@pytest.mark.parametrize(
    ("scenario", "ids", "named"),
    [
        ("slurm-stale-relay", ["slurm-relay-cannot-resolve"], "vm"),
        ("slurm-state-full", ["disk-full"], slurm.STATE),
        ("slurm-munged-down", ["munge-down"], "munged is not running"),
        ("slurm-deleted-log", ["deleted-file-held"], slurm.CONTROLLER_LOG),
        ("slurm-key-mismatch", ["munge-key-mismatch"], "cn01"),
        ("slurm-low-memory", ["slurm-node-resources", "node-out-of-service"], "RealMemory"),
        ("slurm-config-mismatch", ["slurm-config-mismatch"], "cn01"),
        ("slurm-controller-down", ["peer-unreachable"], "slurmctld on ctl1"),
        ("slurm-failing-prolog", ["hook-failed", "node-out-of-service"], "scratch check fails"),
        ("slurm-missing-library", ["missing-library", "daemon-failed"], "libmunge"),
        ("slurm-corrupt-state", ["state-file-corrupt", "daemon-failed"], "job"),
        ("slurm-wrong-password", ["database-failure"], "Access denied"),
        ("slurm-filtered-port", ["peer-unreachable", "node-out-of-service"], "filtered"),
        ("slurm-black-hole", ["black-hole-node"], "cn01"),
        ("slurm-dead-node", ["daemon-failed"], "may have been killed"),
        ("slurm-frozen-controller", ["process-stopped", "peer-stalled"], "slurmctld"),
        ("condor-locked-log", ["file-lock-wait", "peer-stalled"], condor.JOB_LOG),
        ("condor-self-forward", ["self-message-loop"], "9618"),
        ("condor-silent-dns", ["dns-timeout"], "127.0.0.53"),
        ("condor-missing-token", ["authentication-failed"], "condor_master"),
    ],
)
def test_the_planted_fault_comes_first(lab, scenario, ids, named):
    host, _ = SCENARIOS[scenario](lab)
    # Without libmunge, the commands that confirm munge-down cannot start either.
    run = partial(report_of, host, "check") if "library" in scenario else partial(check, host)
    report = run(seconds=6 if "dns" in scenario else 4)
    assert chain(report)[: len(ids)] == ids, report["findings"]
    assert named in report["findings"][0]["summary"]
    # These two leave the other daemons unstarted.
    if scenario not in ("slurm-missing-library", "slurm-wrong-password"):
        assert len(roots(report)) == 1, report["findings"]


@pytest.mark.parametrize(
    ("scenario", "backend", "expected"),
    [
        ("slurm-idle", "strace", {"ctl1": "slurmctld munged", "cn01": "slurmd munged"}),
        (
            "slurm-accounting",
            "ebpf",
            {"ctl1": "slurmctld slurmdbd mariadbd munged", "cn01": "slurmd munged"},
        ),
        (
            "condor-jobs",
            "ebpf",
            {condor.NAME: "condor_master condor_collector condor_schedd condor_shared_port"},
        ),
    ],
)
def test_healthy_hosts_are_clear(lab, scenario, backend, expected):
    SCENARIOS[scenario](lab)
    for name, running in expected.items():
        report = check(lab.hosts[name], f"--backend={backend}", seconds=4)
        assert_clear(report)
        assert daemons(report) == dict.fromkeys(running.split(), "running")
        assert report["capture"]["backend"] == backend


def test_one_probe_keeps_each_daemons_calls_apart(lab):
    head, _ = SCENARIOS["slurm-jobs"](lab)
    assert_clear(check(head, "--save=/tmp/saved.diag"))
    records = list(map(json.loads, head.run("zcat", "/tmp/saved.diag").stdout.splitlines()))
    names = {
        r["number"]: r["name"].partition("[")[0] for r in records if r.get("record") == "source"
    }
    threads = {}
    for record in (each for each in records if each.get("record") == "call"):
        threads.setdefault(names[record["source"]], set()).add(record["tid"])
    own = head.run("sh", "-c", "ls /proc/$(pgrep -x munged)/task").stdout.split()
    assert threads.keys() == {"slurmctld", "munged"}
    assert threads["munged"] <= set(map(int, own))
    assert threads["slurmctld"].isdisjoint(map(int, own))


def test_a_hung_prolog_is_named_with_what_it_waits_for(lab):
    node, _ = SCENARIOS["slurm-hung-prolog"](lab)
    time.sleep(TOO_LONG)
    report = check(node)
    assert roots(report) == ["hook-stalled:/etc/slurm/prolog"]
    assert "/tmp/licence" in report["findings"][0]["summary"]


def test_a_drain_is_traced_to_the_mount_in_every_form(lab):
    node, _ = SCENARIOS["slurm-stale-scratch"](lab)
    ids = ["hung-filesystem", "hook-failed", "node-out-of-service"]
    report = check(node)
    assert (roots(report), chain(report)) == (["hung-filesystem:/scratch"], ids)
    assert report["listed_nodes"] == [
        {"nodes": "cn01", "count": 1, "state": "drained", "reason": "Epilog error"}
    ]

    node.run(*DIAG, "check", "-d1", "--save=/tmp/ticket.diag", "--redact", check=False)
    saved = node.run("zcat", "/tmp/ticket.diag").stdout
    assert [name for name in ("cn01", "ctl1", "192.0.2.") if name in saved] == []
    again = json.loads(
        node.run(*DIAG, "analyze", "--format=json", "/tmp/ticket.diag", check=False).stdout
    )
    assert (chain(again), daemons(again)) == (ids, daemons(report))

    for format, status in (
        ("text", 1),
        ("markdown", 1),
        ("html", 1),
        ("prometheus", 1),
        ("nagios", 2),
    ):
        run = node.run(*DIAG, "check", "-d0.2", f"--format={format}", check=False)
        assert (run.returncode, run.stderr) == (status, "")
        assert all(word in run.stdout for word in ("munged", "running", "hung-filesystem")), format

    program = "import diag; print(*(f.id for f in diag.check(duration=0.2).findings))"
    assert node.run(sys.executable, "-c", program).stdout.split() == ids


def test_the_reason_for_a_drain_outlives_a_restart(lab):
    node, _ = SCENARIOS["slurm-failing-prolog"](lab)
    node.stop("slurmd")
    time.sleep(3)  # so that its lines are an earlier run's
    node.start("slurmd")
    wait_for(lambda: node.read(slurm.NODE_LOG).count("slurmd started on") > 1, "slurmd")
    assert "scratch check fails" in check(node)["findings"][0]["summary"]


def test_what_a_node_sees_of_faults_elsewhere(lab):
    cluster = slurm.Slurm(lab, ["cn01"], subnet="192.0.2").start()
    head, node = cluster.controller, cluster.nodes["cn01"]

    unprivileged = check(node, user=USER)
    assert unprivileged["verdict"] == "inconclusive"
    assert unprivileged["listed_nodes"][0]["state"] == "idle"
    assert "could not be traced" in " ".join(unprivileged["notes"])

    head.run("scontrol", "update", "NodeName=cn01", "State=DRAIN", "Reason=maintenance")
    assert "maintenance" in check(node)["leads"][0]["summary"]
    assert_clear(check(node, "--no-ask"))
    head.run("scontrol", "update", "NodeName=cn01", "State=RESUME")
    wait_for(lambda: cluster.states() == ["idle"], "the node to be pinged")

    node.append(slurm.CONFIGURATION, "MessageTimeout=20\n")
    assert roots(check(node)) == ["slurm-config-mismatch:slurm.conf"]

    head.processes("slurmctld")[0].suspend()
    assert chain(check(node)) == ["peer-stalled"]


def test_nhc_drains_for_a_dead_daemon_and_not_for_a_frozen_controller(lab):
    cluster = slurm.Slurm(lab, ["cn01"]).start()
    node, script = cluster.nodes["cn01"], ROOT / "contrib/nhc/diag.nhc"
    nhc = ("env", "--chdir=/tmp", "bash", "-c", NHC, script, "--backend", "ebpf")
    cluster.controller.processes("slurmctld")[0].suspend()
    assert node.run(*nhc).stdout == ""
    node.stop("munged")
    assert node.run(*nhc, check=False).returncode == 1
    assert "munge-down" in node.read("/tmp/drained")


def test_a_login_host_leaves_no_error_in_the_controllers_log(lab):
    head = slurm.Slurm(lab, ["cn01"]).start().controller
    login = lab.host("login", "127.0.1.50")
    lab.publish_names()
    login.write(slurm.CONFIGURATION, head.read(slurm.CONFIGURATION))
    login.write("/etc/munge/munge.key", head.read("/etc/munge/munge.key"), mode=0o600)
    login.make_folders("root", "/run/munge", "/var/lib/munge", "/var/log/munge")
    login.run("munged")
    assert_clear(check(login))
    report_of(login, "check", "--node=mistyped")
    assert [name for name in ("login", "mistyped") if name in head.read(slurm.CONTROLLER_LOG)] == []


def test_a_stopped_munged_is_not_blamed_on_the_controller(lab):
    node = slurm.Slurm(lab, ["cn01"]).start().nodes["cn01"]
    node.processes("munged")[0].suspend()
    report = report_of(node, "check")
    assert roots(report) == ["process-stopped:munged"], report["findings"]
    assert daemons(report) == {"slurmd": "running", "munged": "stopped"}


def test_a_killed_munged_is_the_one_cause_until_it_fails_to_start(lab):
    head = slurm.Slurm(lab, ["cn01"]).start().controller
    head.kill("munged")
    assert roots(check(head)) == ["munge-down:socket"]
    head.run("chmod", "644", "/etc/munge/munge.key")
    head.run("munged", user="munge", check=False)
    report = report_of(head, "check")
    assert roots(report) == ["permission-denied:/etc/munge/munge.key"]
    assert {"munge-down", "daemon-failed"} <= set(chain(report))


def test_a_dead_database_explains_slurmdbd(lab):
    head = slurm.Slurm(lab, ["cn01"], settings=accounting.CLUSTER_SETTINGS).start().controller
    head.kill("mariadbd")
    head.start("sacctmgr", "show", "cluster")
    accounting.wait_for_log(head, "error: mysql")
    report = check(head)
    assert roots(report) == ["daemon-failed:mariadbd"], report["findings"]
    assert "database-failure" in chain(report)


def test_a_schedd_that_was_killed_is_one_cause(lab):
    pool = condor.Condor(lab, "MASTER_BACKOFF_CONSTANT = 600\n").start()
    pool.host.kill("condor_schedd")
    wait_for(lambda: "died due to signal" in pool.log("Master"), "the master to notice")
    report = check(pool.host)
    assert chain(report) == ["killed-by-signal", "daemon-failed"]
    assert len(roots(report)) == 1
    assert daemons(report)["condor_schedd"] == "dead"


def test_ctrl_c_gives_the_answer_so_far(lab):
    head, _ = SCENARIOS["slurm-frozen-controller"](lab)
    arguments = ("check", "--format=json", "--duration=600", "--save=/tmp/saved.diag")
    with subprocess.Popen(head.command(*DIAG, *arguments), stdout=subprocess.PIPE) as diag:
        wait_for(head.path("/tmp/saved.diag").exists, "the capture to begin")
        head.run("pkill", "-INT", "-o", "-f", "diag check")
        assert chain(json.loads(diag.communicate(timeout=60)[0]))[0] == "process-stopped"
