"""Which logged faults are over, and which lines count at all."""

import pytest

from diag._diagnose import diagnose
from diag._model.events import CaptureInfo
from diag._model.files import Endpoint, OpenFile
from diag._model.snapshots import ProcessInfo, SocketRow
from diag._model.source import Clock, Source
from diag._readers.logs import LogReader
from diag._readers.logs.stamps import moment
from tests.support import ids

MUNGE = 'error: Munge decode failed: Failed to access "/run/munge/munge.socket.2": No such file or directory'


def test_an_old_fault_comes_after_a_present_one(analyze):
    diagnosis = analyze(f"""
        [2024-05-01T02:00:00] {MUNGE}
        [2024-05-01T09:00:00] server_thread_count over limit (256), waiting
        [2024-05-01T09:00:20] sched: Allocate JobId=5
    """)
    assert [(f.id, f.ongoing) for f in diagnosis.findings] == [
        ("connection-cap", True),
        ("munge-down", False),
    ]


def test_a_rotated_log_is_continued_by_the_next(analyze):
    logs = {
        "slurmd.log.1": f"[2024-05-01T02:00:00] {MUNGE}",
        "slurmd.log": "[2024-05-02T02:00:00] ok",
    }
    assert not analyze(logs).findings[0].ongoing


@pytest.mark.parametrize(
    ("logged", "started", "found"),
    [
        ("08:59:30", "01:00:00", ["connection-cap"]),
        ("07:00:00", "01:00:00", []),
        ("08:59:30", "08:59:40", []),
    ],
)
def test_live_only_what_is_recent_and_of_this_process_counts(logged, started, found):
    live, log = Source("live", clock=Clock.EPOCH, live=True), Source("/var/log/slurmd.log")
    now, start = moment("2024-05-01T09:00:00"), moment(f"2024-05-01T{started}")
    process = ProcessInfo(
        source=live, line=1, text="", time=now, pid=7, name="slurmd", started=start
    )
    lines = LogReader(log).read(1, f"[2024-05-01T{logged}] server_thread_count over limit (256)")
    capture = CaptureInfo(backend="ebpf", pid=7, process="slurmd", host="n1")
    assert ids(diagnose([live, process, log, *lines, capture])) == found


def test_an_error_counts_as_last_words_only_if_the_daemon_dies(analyze):
    error = "[2024-05-01T02:00:00] error: Parse error in file /etc/slurm/gres.conf line 4: x\n"
    assert ids(analyze(error + "[2024-05-01T02:00:01] Running as primary")) == []
    died = analyze(error + "[2024-05-01T02:00:01] fatal: giving up")
    assert ids(died) == ["bad-configuration", "daemon-failed"]


def test_a_traced_process_is_read_through_its_writes(analyze):
    diagnosis = analyze(r"""
        write(2, "slurmd: ", 8) = 8
        write(2, "error: Security violation, ping RPC from uid 450\n", 49) = 49
    """)
    assert [(f.id, f.subject.process) for f in diagnosis.findings] == [("uid-mismatch", "slurmd")]


def test_a_name_that_the_tracer_cut_is_not_reported(analyze):
    assert (
        ids(
            analyze(
                'write(2, "slurmd: error: Do you have SlurmUser configured as uid 45"..., 70) = 70'
            )
        )
        == []
    )


def test_errno_text_that_a_process_only_passes_on_is_no_fault(analyze):
    assert ids(analyze(r'write(2, "test: write /a: No space left on device ok\n", 43) = 43')) == []


def test_a_jobs_own_trouble_is_not_the_daemons(analyze):
    held = "012 (007.000.000) 2024-05-01 02:00:00 Job was held.\n\tError writing /home/u/out: No space left on device\n..."
    assert ids(analyze(held)) == []


@pytest.mark.parametrize(("state", "found"), [("LISTEN", []), ("ESTABLISHED", ["possible"])])
def test_live_munged_that_listens_again_is_no_fault(state, found):
    live, log = Source("live", clock=Clock.EPOCH, live=True), Source("/var/log/slurmd.log")
    file = OpenFile(kind="socket", local=Endpoint("/var/run/munge/munge.socket.2"), state=state)
    lines = LogReader(log).read(1, f"[2024-05-01T09:00:00] {MUNGE}")
    capture = CaptureInfo(backend="ebpf", pid=7, process="slurmd", host="n1")
    diagnosis = diagnose(
        [live, SocketRow(source=live, line=0, text="", file=file), log, *lines, capture]
    )
    assert [finding.confidence for finding in diagnosis.findings] == found


@pytest.mark.parametrize(
    "line",
    [
        "May  1 02:00:00 n1 sshd[9]: fatal: ssh_packet_get_string: invalid format",
        "May  1 02:00:00 n1 portal[9]: Invalid credential",
        "fatal: invalid option: --colour",
    ],
)
def test_a_schedulers_short_wordings_are_not_another_programs(analyze, line):
    assert ids(analyze(line)) == []


@pytest.mark.parametrize(
    ("text", "cause", "process"),
    [
        ("unmunge: Error: Invalid credential", "munge-key-mismatch", "unmunge"),
        (
            'munge: Error: Unable to access "/run/munge/munge.socket.2": No such file',
            "munge-down",
            "munge",
        ),
        (
            "May  1 02:00:00 n1 start.sh[9]: [2024-05-01T02:00:00] fatal: Can't find plugin for select/x",
            "bad-configuration",
            "Slurm",
        ),
        (
            "slurmctld: error: open /var/log/a.log: Permission denied\nslurmctld: fatal: failed to initialize a plugin",
            "permission-denied",
            "slurmctld",
        ),
    ],
)
def test_who_said_it(analyze, text, cause, process):
    finding = analyze(text).findings[0]
    assert (finding.id, finding.subject.process) == (cause, process)


@pytest.mark.parametrize(("now", "found"), [("09:00:25", ["crash-loop"]), ("09:01:30", [])])
def test_live_a_crash_loop_ends_when_the_next_death_is_overdue(now, found):
    live, log = Source("live", clock=Clock.EPOCH, live=True), Source("MasterLog")
    process = ProcessInfo(source=live, line=1, text="", time=moment(f"2024-05-01T{now}"), pid=7)
    reader, death = LogReader(log), "05/01/24 09:00:{0}0 The SCHEDD (pid 2{0}) exited with status 4"
    lines = [reader.read(n + 1, death.format(n))[0] for n in range(3)]
    capture = CaptureInfo(backend="ebpf", pid=7, process="condor_master", host="n1")
    assert ids(diagnose([live, process, log, *lines, capture])) == found


@pytest.mark.parametrize(
    ("end", "cause"),
    [("killed by SIGSEGV", "killed-by-signal"), ("exited with 4", "daemon-failed")],
)
def test_a_crash_loop_that_is_over_hides_no_traced_death(analyze, end, cause):
    death = "05/01/24 09:00:{0}0 The SCHEDD (pid 2{0}) exited with status 4\n"
    log = "".join(map(death.format, range(3))) + "05/01/24 15:00:00 Preen pid is 70\n"
    trace = f"""
        90 execve("/usr/sbin/condor_schedd", ["condor_schedd"], 0x1) = 0
        90 write(2, "error: no good\\n", 15) = 15
        90 +++ {end} +++
    """
    assert analyze({"MasterLog": log, "trace": trace}).findings[0].id == cause


@pytest.mark.parametrize(("host", "severity"), [("n1", "warning"), ("n2", "critical")])
def test_only_a_start_on_its_own_host_follows_a_death(analyze, host, severity):
    (finding,) = analyze(f"""
        Jan  5 10:00:00 n1 kernel: slurmd[812]: segfault at 8 ip 000055d1 sp 00007ffc error 4
        Jan  5 10:00:05 {host} slurmd[90]: slurmd version 23.02.7 started
    """).findings
    assert finding.severity == severity
