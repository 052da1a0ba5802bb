"""Healthy schedulers stay clear through start, reconfigure, restart and users' failing jobs."""

import json

import pytest

from tests.lab import condor, slurm
from tests.lab.hosts import USER
from tests.support import DIAG, wait_for

pytestmark = pytest.mark.lab

# What users get wrong: each is a job's options and its script.
SLURM_MISTAKES = [
    ("", "exit 3"),
    ("", "srun false"),
    ("", "srun no-such-program"),
    ("", "kill -SEGV $$"),
    ("", "srun sleep 60 & sleep 1; scancel $SLURM_JOB_ID"),
    ("--chdir=/no/such/folder", "true"),
    ("--output=/no/such/folder/out", "true"),
    ("--output=/etc/out", "true"),
]
SLURM_REFUSALS = ["sbatch -p none --wrap=true", "sbatch --mem=9T --wrap=true", "scancel 99999"]
CONDOR_MISTAKES = [
    "executable = /bin/false",
    "executable = /bin/sh\narguments = \"-c 'kill -SEGV $$'\"",
    "executable = /bin/true\nrequirements = Memory > 1e12",
    "executable = /bin/true\nuniverse = local\ninput = /no/such/file\nskip_filechecks = true",
    "executable = /bin/false\nuniverse = local",
]
EXECUTE_POINT = """\
DAEMON_LIST = MASTER COLLECTOR SCHEDD NEGOTIATOR STARTD
NEGOTIATOR_INTERVAL = 2
NEGOTIATOR_CYCLE_DELAY = 1
NUM_CPUS = 4
RUNBENCHMARKS = false
"""
ROUNDS = 4  # so that each mistake repeats


def assert_clear(host, *arguments):
    run = host.run(*DIAG, arguments[0], "--format=json", *arguments[1:], check=False)
    report = json.loads(run.stdout)
    said = [
        (entry["summary"], [each["text"] for each in entry["evidence"]])
        for entry in report["findings"] + report["leads"]
    ]
    assert report["verdict"] == "clear", (arguments, said, report["notes"])


def test_slurm(lab):
    cluster = slurm.Slurm(lab).start()
    head, node = cluster.controller, cluster.nodes["cn01"]
    head.run("scontrol", "reconfigure")
    head.stop("slurmctld")
    head.start("slurmctld", user="slurm")
    wait_for(lambda: head.read(slurm.CONTROLLER_LOG).count("Running as primary") > 1, "slurmctld")
    cluster.restart_slurmd(node)
    for _ in range(ROUNDS):
        for options, script in SLURM_MISTAKES:
            sbatch = ("sbatch", "--output=/dev/null", *options.split(), f"--wrap={script}")
            head.run(*sbatch, user=USER)
        for command in SLURM_REFUSALS:
            head.run(*command.split(), user=USER, check=False)
    assert_clear(node, "attach", "--duration=4", "slurmd")
    assert_clear(head, "attach", "--duration=4", "slurmctld")
    wait_for(lambda: not head.run("squeue", "-h").stdout, "the jobs to end")
    assert "error: " in node.read(slurm.NODE_LOG)
    assert_clear(head, "analyze", slurm.CONTROLLER_LOG)
    assert_clear(node, "analyze", slurm.NODE_LOG)


def test_htcondor(lab):
    pool = condor.Condor(lab, EXECUTE_POINT).start()
    host = pool.host
    host.run("condor_reconfig")
    host.run("condor_restart", "-daemon", "schedd")
    wait_for(lambda: pool.log("Sched").count("STARTING UP") > 1, "the schedd to restart")
    wait_for(lambda: not host.run("condor_q", check=False).returncode, "the schedd to answer")
    for mistake in CONDOR_MISTAKES:
        host.write("/tmp/job.submit", f"{mistake}\nlog = {condor.JOB_LOG}\nqueue {ROUNDS}\n")
        host.run("sh", "-c", "cd && condor_submit /tmp/job.submit", user=USER)
    for daemon in ("condor_schedd", "condor_startd", "condor_master"):
        assert_clear(host, "attach", "--duration=4", daemon)
    wait_for(lambda: host.read(condor.JOB_LOG).count("Job terminated") >= 3 * ROUNDS, "the jobs")
    host.run("condor_rm", "-all", user=USER)
    assert_clear(host, "analyze", "/var/log/condor")
