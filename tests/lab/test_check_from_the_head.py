"""`diag check --node`, `--job` and `diag fleet`, on real schedulers."""

import json

import pytest

from tests.lab import condor, slurm, sshd
from tests.lab.checking import assert_clear, chain, check, report_of, roots, rows
from tests.lab.hosts import USER
from tests.lab.scenarios import SCENARIOS, troubled_cluster
from tests.support import DIAG, wait_for

pytestmark = pytest.mark.lab

LOST = "down+not_responding"
ROWS = {
    "cn01": ("clear", "idle"),
    "cn02": ("inconclusive", "drained: bad DIMM"),
    "cn03": ("problem", LOST, "daemon-failed:slurmd"),
    "cn04": ("problem", "inval", "slurm-node-resources:RealMemory"),
    "cn05": ("problem", "completing", "hook-stalled:/etc/slurm/epilog"),
    "cn06": ("problem", LOST, "peer-unreachable:filtered"),
}
COUNTING = '#!/bin/sh\necho >> /tmp/asked\nexec /usr/bin/sinfo "$@"\n'


def test_six_nodes_each_get_their_own_row(lab):
    cluster = troubled_cluster(lab)
    head = cluster.controller
    assert rows(report_of(head, "fleet", "-w", "cn[01-06]")) == ROWS
    for node, row in ROWS.items():
        assert rows(check(head, "--node", node, seconds=1)) == {node: row}

    assert rows(check(head, "--job", "1", seconds=1)) == {"cn05": ROWS["cn05"]}
    for node in ("cn03", "cn06"):
        waiting = cluster.submit(nodes=node).stdout.strip()
        assert rows(check(head, "--job", waiting, seconds=1)) == {node: ROWS[node]}

    named = rows(report_of(head, "fleet", "-w", "cn[01-06]", "slurmd", seconds=1))
    assert {node: row[1] for node, row in named.items()} == {n: row[1] for n, row in ROWS.items()}
    assert [node for node, row in named.items() if row[0] == "clear"] == ["cn01"]

    groups = {each["nodes"]: each["reason"] for each in check(head)["listed_nodes"]}
    assert list(groups) == ["cn[03,06]", "cn02", "cn04"]
    assert (groups["cn[03,06]"], groups["cn02"]) == ("Not responding", "bad DIMM")


def test_the_head_asks_once_and_the_nodes_daemons_see_nothing_of_it(lab):
    cluster = slurm.Slurm(lab, ["cn01", "cn02"], subnet="192.0.2").start()
    sshd.trust(cluster.controller, lab.hosts.values())
    for host in lab.hosts.values():
        host.write("/opt/counting/sinfo", COUNTING, mode=0o755)
    logs = [node.read(slurm.NODE_LOG) for node in cluster.nodes.values()]
    remote = f"--remote-command=env PATH=/opt/counting:/usr/bin {' '.join(DIAG)}"
    fleet = ("fleet", "-d1", "-w", "cn[01-02]", remote)
    run = cluster.controller.run("env", "PATH=/opt/counting:/usr/bin", *DIAG, *fleet)
    assert "clear  2  cn[01-02]  (idle)" in run.stdout
    assert [host.read("/tmp/asked") for host in lab.hosts.values()] == ["\n", "", ""]
    assert [node.read(slurm.NODE_LOG) for node in cluster.nodes.values()] == logs


def test_a_wrong_address_a_host_that_is_gone_and_an_old_diag(lab):
    cluster = slurm.Slurm(lab, ["cn01", "cn02", "cn03"], subnet="192.0.2").start()
    head = cluster.controller
    sshd.trust(head, lab.hosts.values())
    head.run("scontrol", "update", "NodeName=cn01", "NodeAddr=192.0.2.77")
    cluster.nodes["cn02"].run("ip", "link", "set", "eth0", "down")
    old = "echo \"diag: No such command 'check'.\" >&2; exit 2"
    sshd.start_sshd(cluster.nodes["cn03"], f"ForceCommand {old}\n")

    report = check(head, "--node", "cn[01-03]", "--connect-timeout=2", "--save=/tmp/saved.diag")
    found = rows(report)
    assert found["cn01"] == ("problem", "idle", "peer-unreachable:wrong-address")
    assert found["cn02"][:2] == ("unreachable", "idle")
    assert found["cn02"][2] in ("peer-unreachable:no-answer", "peer-unreachable:no-route")
    assert found["cn03"] == ("failed", "idle")
    assert "too old" in next(each["summary"] for each in report["nodes"] if each["nodes"] == "cn03")
    saved = head.run(*DIAG, "analyze", "--format=json", "/tmp/saved.diag", check=False)
    assert sorted(roots(json.loads(saved.stdout))) == sorted(roots(report))

    head.kill("slurmctld")
    assert roots(check(head, "--node", "cn01", seconds=1)) == ["daemon-failed:slurmctld"]


def test_a_node_is_compared_with_the_controller_which_is_named_once(lab):
    head, _ = SCENARIOS["slurm-config-mismatch"](lab)
    (mismatch,) = check(head, "--node=cn01", seconds=1)["findings"]
    assert (mismatch["id"], mismatch["confidence"]) == ("slurm-config-mismatch", "confirmed")
    assert "differs from the controller's" in mismatch["summary"]
    assert_clear(check(head, "--node=cn02", seconds=1))

    head.kill("slurmctld")
    report = report_of(head, "fleet", "-w", "cn02", "--controller=ctl1", seconds=1)
    assert roots(report) == ["daemon-failed:slurmctld", "slurm-config-mismatch:slurm.conf"]


def test_a_users_mistake_and_a_policy_are_no_sick_node(lab):
    cluster = slurm.Slurm(lab, ["cn01"], subnet="192.0.2", settings="MinJobAge=2\n").start()
    head = cluster.controller
    sshd.trust(head, lab.hosts.values())

    def about(*job, until=None):
        id = cluster.submit(*job).stdout.strip()
        if until:
            cluster.wait_for_log(f"JobId={id} {until}")
        return check(head, "--job", id, seconds=1)

    later = about("true", "--begin=now+1hour")
    assert_clear(later)
    assert "as its owner asked" in later["notes"][0]

    (too_big,) = about("true", "--nodes=40")["findings"]
    assert (too_big["id"], too_big["severity"]) == ("job-cannot-match", "job")

    failed = about("exit 3", until="done")
    assert_clear(failed)
    assert rows(failed) == {"cn01": ("clear", "idle")}
    assert "WEXITSTATUS 3" in " ".join(failed["notes"])

    (no_folder,) = about("true", "--output=/nowhere/out", until="done")["findings"]
    assert (no_folder["id"], no_folder["severity"]) == ("missing-path", "job")
    assert_clear(check(cluster.nodes["cn01"], seconds=1))

    head.run("scontrol", "update", "NodeName=cn01", "State=DRAIN", "Reason=bad DIMM")
    stuck = cluster.submit().stdout.strip()
    reason = ("squeue", "-h", "-j", stuck, "-o", "%r")
    wait_for(lambda: "Nodes required" in head.run(*reason).stdout, "a reason that names no node")
    drained = {"cn01": ("inconclusive", "drained: bad DIMM")}
    assert rows(check(head, "--job", stuck, seconds=1)) == drained
    assert rows(about("true", "--nodelist=cn01")) == drained

    unknown = head.run(*DIAG, "check", "--job=999", check=False)
    assert (unknown.returncode, "does not know job 999" in unknown.stderr) == (2, True)


def test_htcondors_jobs_on_a_host_that_is_its_own_node(lab):
    pool = condor.Condor(lab, condor.WHOLE_POOL).start()
    host = pool.host

    def submit(lines=""):
        host.write("/tmp/job", f"executable = /bin/sleep\narguments = 600\n{lines}\nqueue\n")
        return host.run("condor_submit", "-terse", "/tmp/job", user=USER).stdout.split()[0]

    running, too_big = submit(), submit("request_memory = 99999999")
    held = submit("should_transfer_files = yes\ntransfer_input_files = /nowhere")
    states = ("condor_q", "-allusers", "-af", "JobStatus")
    wait_for(lambda: host.run(*states).stdout.split() == ["2", "1", "5"], "the jobs to settle")

    assert_clear(check(host, seconds=4))
    assert rows(check(host, "--job", running))[condor.NAME][0] == "clear"
    assert chain(check(host, "--job", too_big)) == ["job-cannot-match"]
    assert chain(check(host, "--job", held)) == ["file-transfer-failed"]
