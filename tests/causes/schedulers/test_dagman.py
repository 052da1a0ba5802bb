import subprocess

from tests.support import ids, require_programs

ERROR = [
    "ReadMultipleUserLogs: read error on log /w/./a.nodes.log",
    "ERROR: failure to read job log",
]


def table(done):
    return [
        "Of 9 nodes total:",
        " Done Pre Queued Post Ready Un-Ready Failed",
        " === === === === === === ===",
        f" {done} 0 0 0 0 {9 - done} 0",
    ]


def dagman_out(before=(), during=(), done=1, after=()):
    restart = [
        "** condor_scheduniv_exec.1.0 (CONDOR_DAGMAN) STARTING UP",
        "Running in RECOVERY mode... >>>",
        "LOG LINE CACHE: Begin Flush",
    ]
    lines = [
        *before,
        *table(4),
        *restart,
        *during,
        "   HTCondor Recovery Complete",
        *table(done),
        *after,
    ]
    return "".join(f"01/05/24 10:00:00 {line}\n" for line in lines)


def events(cluster, node, status):
    return (
        f"000 ({cluster:03}.000.000) 2024-01-05 09:00:00 Job submitted from host: <h>\n    DAG Node: {node}\n...\n"
        f"005 ({cluster:03}.000.000) 2024-01-05 09:00:05 Job terminated.\n\t(1) Normal termination (return value {status})\n...\n"
    )


NODE_LOG = (
    events(2, "a1", 0)
    + "001 (0\0\0\0\0\0\0 executing\n...\n"
    + events(3, "a2", 0)
    + events(4, "a3", 1)
)


def test_the_damaged_spot_and_the_nodes_that_finished(analyze):
    (finding,) = analyze(
        {"a.dagman.out": dagman_out(during=ERROR), "a.nodes.log": NODE_LOG}
    ).findings
    assert "/w/a.nodes.log" in finding.summary and "1 of 9 done, where it had 4" in finding.summary
    assert "Do not resubmit" in finding.summary and "copy the node logs" in finding.fix[0]
    assert (finding.evidence[-1].source.endswith("a.nodes.log"), finding.evidence[-1].line) == (
        True,
        7,
    )
    assert "2 nodes really finished: a[1-2]" in finding.details[0]


def test_the_command_lists_the_same_nodes(analyze, tmp_path):
    require_programs("awk")
    (tmp_path / "n.log").write_text(NODE_LOG)
    log = dagman_out(during=[ERROR[0].replace("/w/./a.nodes.log", str(tmp_path / "n.log"))])
    command = analyze(log).findings[0].confirm[0]
    assert subprocess.check_output(command, shell=True, text=True) == "DONE a1\nDONE a2\n"


def test_a_fall_in_the_count_is_enough(analyze):
    assert ids(analyze(dagman_out())) == ["dagman-recovery-truncated"]


def test_clean_recoveries(analyze):
    assert ids(analyze(dagman_out(done=5))) == []
    assert ids(analyze(dagman_out(before=ERROR, done=4))) == []
    assert ids(analyze(dagman_out(done=4, after=ERROR))) == []


def test_it_is_over_once_the_dag_completes(analyze):
    assert not analyze(dagman_out(during=ERROR, after=["All jobs Completed!"])).findings[0].ongoing
