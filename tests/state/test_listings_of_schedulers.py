"""The commands that administrators paste, read into nodes and jobs and then diagnosed."""

import gzip

import pytest

from diag._model.snapshots import Job, Node
from tests.readers.reading import only, read
from tests.support import roots, run_diag

SINFO = """\
PARTITION AVAIL  TIMELIMIT  NODES  STATE NODELIST
batch*       up   infinite      2  down* cn[01-02]
batch*       up   infinite      1   idle cn03
"""
SINFO_BY_NODE = """\
NODELIST   NODES PARTITION       STATE CPUS    S:C:T MEMORY TMP_DISK WEIGHT AVAIL_FE REASON
cn01           1    batch*     drained 2       2:1:1    500        0      1   (null) Prolog error
cn02           1    batch*        idle 2       2:1:1    500        0      1   (null) none
"""
SQUEUE = """\
  JOBID PARTITION     NAME     USER ST       TIME  NODES NODELIST(REASON)
     12  crystals  my long  hildur PD       0:00      9 (PartitionNodeLimit)
     13  crystals     wrap  hildur PD       0:00      1 (JobHeldUser)
 14_[1]  crystals     wrap  hildur  R    1:02:03      2 cn[01-02]
"""
SACCT = """\
JobID|User|NodeList|State|ExitCode
21|hildur|cn01|NODE_FAIL|0:0
21.batch||cn01|CANCELLED|0:15
22|hildur|cn02|COMPLETED|0:0
"""
QSTAT = """\
Job Id: 31.head
    Job_Name = model
    Job_Owner = hildur@login1
    job_state = Q
    queue = crystals
    comment = Can Never Run: Insufficient amount of resource: ncpus (R: 99 A: 4
\t T: 4)
"""
CONDOR_HOLD = """\
 ID      OWNER          HELD_SINCE  HOLD_REASON
  41.0   hildur          3/2  09:14 Cannot access initial working directory /data/run: No such file or directory
"""
BETTER_ANALYZE = """\
The Requirements expression for job 51.000 reduces to these conditions:
         Slots
Step    Matched  Condition
-----  --------  ---------
[0]           4  TARGET.Arch == "X86_64"
[5]           0  TARGET.Memory >= RequestMemory
WARNING:  Be advised:
   No machines matched the jobs's constraints
"""
CONDOR_STATUS = """\
Name                   OpSys      Arch   State     Activity LoadAv Mem   ActvtyTime
slot1@wn01.example.org LINUX      X86_64 Unclaimed Idle      0.000 2048  0+00:10:00
slot1@wn02.example.org LINUX      X86_64 Claimed   Busy      1.000 2048  0+00:10:00
"""
VNODES = """\
cn01
     Mom = cn01
     state = <various>
     comment = node down: communication closed
"""
UNIT = """\
x slurmd.service - Slurm node daemon
     Loaded: loaded (/usr/lib/systemd/system/slurmd.service; enabled)
     Active: {}
"""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (SINFO, [("cn[01-02]", False, None), ("cn03", True, None)]),
        (SINFO_BY_NODE, [("cn01", False, "Prolog error"), ("cn02", True, None)]),
        (CONDOR_STATUS, [("wn01.example.org", True, None), ("wn02.example.org", False, None)]),
    ],
)
def test_nodes(text, expected):
    records = read(text)
    assert [(node.name, node.is_free, node.reason) for node in only(Node, records)] == expected
    assert records[0].unread == 0


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (SQUEUE, [("12", "waiting", None), ("13", "held", None), ("14_[1]", "running", "cn[01-02]")]),
        (SACCT, [("21", "ended", "cn01"), ("22", "ended", "cn02")]),
        (QSTAT, [("31.head", "waiting", None)]),
        (CONDOR_HOLD, [("41.0", "held", None)]),
        (BETTER_ANALYZE, [("51.0", "waiting", None)]),
    ],
)  # fmt: skip
def test_jobs(text, expected):
    records = read(text)
    assert [(job.id, job.state, job.nodes) for job in only(Job, records)] == expected
    assert records[0].unread == 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SINFO, "node-out-of-service"),
        (SINFO_BY_NODE, "hook-failed"),
        (SQUEUE, "job-cannot-match"),
        (QSTAT, "job-cannot-match"),
        (CONDOR_HOLD, "missing-path"),
        (BETTER_ANALYZE, "job-cannot-match"),
        (UNIT.format("failed (Result: timeout) since Mon 2026-03-02 09:14:07 UTC"), "daemon-failed"),
        (VNODES, "peer-unreachable"),
        ("pbs_server is not running\npbs_sched is pid 812\n", "daemon-failed"),
    ],
)  # fmt: skip
def test_a_paste_names_its_cause(analyze, text, cause):
    assert roots(analyze(text)) == [cause]


@pytest.mark.parametrize("state", ["inactive (dead)", "active (running) since Mon 2026-03-02"])
def test_a_unit_that_has_not_failed_is_no_finding(analyze, state):
    assert analyze(UNIT.format(state) + SINFO_BY_NODE.splitlines()[2]).findings == ()


def test_an_ending_without_a_cause_is_a_lead_that_says_what_it_means(analyze):
    (lead,) = analyze(SACCT).leads
    assert lead.summary.startswith("Job 21 has ended: NODE_FAIL. ")


@pytest.mark.parametrize("text", [SQUEUE, SACCT, QSTAT, CONDOR_HOLD])
def test_redaction_hides_a_jobs_owner(tmp_path, text):
    (tmp_path / "paste").write_text(text)
    run = run_diag("analyze", "--redact", "--save", "saved.diag", "paste", cwd=tmp_path)
    assert run.returncode in (1, 3), run.stderr
    assert (
        "hildur"
        not in run.stdout + gzip.decompress((tmp_path / "saved.diag").read_bytes()).decode()
    )


def test_a_login_shells_error_is_shown(analyze):
    (lead,) = analyze("-bash: line 1: /var/spool/jobs/7.SC: Permission denied\n").leads
    assert "7.SC" in lead.evidence[0].text


@pytest.mark.parametrize(
    ("header", "named"), [("head\n", "head"), ("cat\n", "cat"), ("", "A node")]
)
def test_a_pbs_node_that_is_down_without_a_comment(analyze, header, named):
    (finding,) = analyze(f"{header}     Mom = head\n     state = state-unknown,down\n").findings
    assert finding.summary.startswith(f"{named} is out of service")


def test_a_jobs_name_is_not_its_state():
    rows = "JobID|JobName|State\n21|FAILED_rerun|COMPLETED\n22|RUNNING_avg|FAILED\n"
    assert [job.has_failed for job in only(Job, read(rows))] == [False, True]


@pytest.mark.parametrize(
    "text",
    [
        "41 long md01 ann PD 0:00 1 (launch failed requeued held)",
        "JobId=41 JobName=md01\n   JobState=PENDING Reason=launch_failed_requeued_held",
    ],
)
def test_a_job_is_held_whichever_command_shows_it(text):
    assert [job.state for job in only(Job, read(text))] == ["held"]


def test_a_job_with_no_id_is_not_quoted_for_another_fault(analyze):
    full = "[2024-05-01T09:00:00] error: Error writing file /var/spool/x, No space left on device"
    found = analyze(full, 'HoldReason = "via condor_hold (by user ann)"').findings
    assert [len(each.evidence) for each in found] == [1]
