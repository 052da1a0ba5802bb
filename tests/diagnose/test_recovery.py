"""When a fault is in the past, and when it only seems to be."""

import pytest

from diag._diagnose import diagnose
from diag._model.events import CaptureInfo
from diag._model.files import Endpoint, OpenFile
from diag._model.snapshots import DescriptorListing, DescriptorRow, ProcessInfo
from diag._model.source import Clock, Source
from diag._readers.logs import LogReader
from diag._readers.logs.stamps import moment

MUNGE = 'error: Munge encode failed: Failed to access "/run/munge/munge.socket.2": No such file or directory'
INVALID = "error: Munge decode failed: Invalid credential"
LAUNCHED, ACCEPTED = "Launching batch job 7 for UID 1001", "_slurm_rpc_submit_batch_job: JobId=7"
NODE_UP, CONTROLLER_UP = "slurmd version 23.02.7 started", "slurmctld version 23.02.7 started"
UNREGISTERED = "error: Unable to register: Unable to contact slurm controller (connect failure)"
NO_DBD = "error: _open_persist_conn: failed to open persistent connection to host:db:6819: Connection refused"
STILL_NO_DBD = "error: Sending PersistInit msg: Connection refused"
REGISTERING = "Registering slurmctld at port 6817 with slurmdbd"
DOWN, BACK = "error: Nodes cn1 not responding, setting DOWN", "Node cn1 now responding"
TIMED_OUT = (
    "error: slurm_receive_msgs: [[cn1]:6818] failed: Socket timed out on send/recv operation"
)
DIFFERS = "error: Node cn1 appears to have a different slurm.conf than the slurmctld."
TYPO = "fatal: Unable to process configuration file"
FULL = "error: Error writing file /var/spool/slurmctld/job_state.new, No space left on device"
ON = "debug:  sched: Running job scheduler"


def stamp(seconds):
    return f"2024-05-01T{9 + seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def log(messages):
    """A Slurm log of messages by their second."""
    return "".join(f"[{stamp(seconds)}] {text}\n" for seconds, text in messages.items())


def places(diagnosis):
    return [each.id for each in diagnosis.findings], [each.id for each in diagnosis.past]


def expected(cause, is_past):
    return ([], [cause]) if is_past else ([cause], [])


@pytest.mark.parametrize(
    ("messages", "cause", "is_past"),
    [
        ({0: MUNGE, 2: MUNGE, 20: LAUNCHED}, "munge-down", True),
        ({0: MUNGE, 2: MUNGE, 9000: ON}, "munge-down", False),
        ({0: MUNGE, 2: MUNGE, 10: NODE_UP, 9000: ON}, "munge-down", False),
        ({0: INVALID, 30: LAUNCHED, 60: INVALID, 90: LAUNCHED}, "munge-key-mismatch", False),
        ({0: UNREGISTERED, 10: UNREGISTERED, 50: LAUNCHED}, "peer-unreachable", True),
        ({0: UNREGISTERED, 10: UNREGISTERED}, "peer-unreachable", False),
    ],
)
def test_on_a_node(analyze, messages, cause, is_past):
    assert places(analyze({"slurmd.log": log(messages)})) == expected(cause, is_past)


@pytest.mark.parametrize(
    ("messages", "cause", "is_past"),
    [
        ({0: NO_DBD, 10: STILL_NO_DBD, 15: REGISTERING}, "peer-unreachable", True),
        ({0: NO_DBD, 1: REGISTERING, 10: STILL_NO_DBD}, "peer-unreachable", False),
        ({0: NO_DBD, 20: ACCEPTED}, "peer-unreachable", False),
        ({0: DOWN, 300: DOWN, 310: BACK}, "peer-unreachable", True),
        ({0: DOWN, 10: BACK, 100: DOWN, 110: BACK, 120: ON}, "peer-unreachable", False),
        ({0: DOWN, 10: BACK, 100: DOWN, 110: BACK, 300: ON}, "peer-unreachable", True),
        ({0: TIMED_OUT, 40: TIMED_OUT, 45: BACK, 60: ON}, "peer-stalled", False),
        ({0: TIMED_OUT, 40: TIMED_OUT, 45: BACK, 130: ON}, "peer-stalled", True),
        ({0: FULL, 5: FULL, 8: ACCEPTED}, "disk-full", False),
        ({0: FULL, 5: FULL, 30: ACCEPTED}, "disk-full", True),
        ({0: INVALID, 30: ACCEPTED}, "munge-key-mismatch", False),  # of another host
        ({0: DIFFERS, 9: "Processing Reconfiguration Request"}, "slurm-config-mismatch", True),
        ({0: TYPO, 600: CONTROLLER_UP, 601: TYPO, 700: CONTROLLER_UP}, "bad-configuration", False),
        (
            {0: TYPO, 600: CONTROLLER_UP, 601: TYPO, 700: CONTROLLER_UP, 703: ON},
            "bad-configuration",
            True,
        ),
    ],
)
def test_on_a_controller(analyze, messages, cause, is_past):
    diagnosis = analyze({"slurmctld.log": log(messages)})
    (found,) = [each for each in (*diagnosis.findings, *diagnosis.past) if each.id == cause]
    assert (found in diagnosis.past) is is_past
    assert bool(diagnosis.findings) is not is_past


def test_a_past_fault_quotes_what_ended_it(analyze):
    (past,) = analyze({"slurmd.log": log({0: MUNGE, 20: LAUNCHED})}).past
    assert [each.line for each in past.evidence] == [1, 2]


@pytest.mark.parametrize(("other", "is_past"), [("a/slurmd.log", True), ("b/slurmd.log", False)])
def test_a_rotated_log_goes_on_in_the_next_but_not_in_another_nodes(analyze, other, is_past):
    logs = {"a/slurmd.log.1": log({0: MUNGE}), other: log({20: LAUNCHED})}
    assert places(analyze(logs)) == expected("munge-down", is_past)


@pytest.mark.parametrize(("started", "is_past"), [(14, True), (5, False), (900, False)])
def test_a_node_that_booted_before_its_controller(analyze, started, is_past):
    logs = {
        "slurmd.log": log({0: UNREGISTERED, 10: UNREGISTERED}),
        "slurmctld.log": log({started: CONTROLLER_UP, 1000: ON}),
    }
    assert places(analyze(logs)) == expected("peer-unreachable", is_past)


@pytest.mark.parametrize(
    ("name", "started", "is_past"),
    [("slurmd-cn1.log", 20, True), ("slurmd-cn2.log", 20, False), ("slurmd-cn1.log", 5, False)],
)
def test_a_node_restarted_with_no_further_complaint(analyze, name, started, is_past):
    logs = {"slurmctld.log": log({10: DIFFERS, 60: ON}), name: log({started: NODE_UP})}
    assert places(analyze(logs)) == expected("slurm-config-mismatch", is_past)


def test_a_node_with_the_wrong_key_that_answers_again(analyze):
    refused = "error: slurm_unpack_received_msg: [[cn1]:4000] auth_g_verify: REQUEST_PING has authentication error"
    diagnosis = analyze({"slurmctld.log": log({0: INVALID, 1: refused, 30: BACK})})
    assert places(diagnosis) == expected("munge-key-mismatch", True)


@pytest.mark.parametrize(
    ("symptom", "found"),
    [
        ({5: TIMED_OUT}, ([], ["munge-down", "peer-stalled"])),
        ({5: TIMED_OUT, 40: TIMED_OUT}, (["peer-stalled"], ["munge-down"])),
        ({5: DOWN}, (["peer-unreachable"], ["munge-down"])),
    ],
    ids=["before the fix", "after it too", "lasting"],
)
def test_a_symptom_of_a_mended_cause(analyze, symptom, found):
    logs = {"slurmd-cn1.log": log({0: MUNGE, 20: LAUNCHED}), "slurmctld.log": log(symptom)}
    diagnosis = analyze(logs)
    assert places(diagnosis) == found
    assert not any(each.explained_by for each in diagnosis.findings)
    assert not any(each.ongoing for each in diagnosis.past)


def test_a_crash_stays_a_finding_after_the_restart(analyze):
    diagnosis = analyze("""
        May  1 09:00:00 n1 systemd[1]: slurmd.service: Main process exited, code=dumped, status=11/SEGV
        May  1 09:00:05 n1 slurmd[9]: slurmd version 23.02.7 started
        May  1 09:00:09 n1 slurmd[9]: Launching batch job 7 for UID 1001
    """)
    assert [(f.id, f.severity) for f in diagnosis.findings] == [("killed-by-signal", "warning")]


def attach(daemon, messages, now, peers=()):
    """The diagnosis of a capture that ends at the second `now`."""
    live, file = Source("live", clock=Clock.EPOCH, live=True), Source(f"/var/log/{daemon}.log")
    place = {"source": live, "line": 1, "text": "", "time": moment(stamp(now))}
    sockets = (OpenFile(kind="socket", peer=peer, state="ESTABLISHED") for peer in peers)
    rows = [DescriptorRow(**place, fd=fd, file=each) for fd, each in enumerate(sockets, 3)]
    reader, lines = LogReader(file), enumerate(log(messages).splitlines(), 1)
    return diagnose(
        [
            live,
            ProcessInfo(**place, pid=7, name=daemon, started=moment(stamp(0))),
            DescriptorListing(source=live, pid=7, command=daemon, rows=rows, complete=True),
            file,
            *(record for line in lines for record in reader.read(*line)),
            CaptureInfo(backend="ebpf", pid=7, process=daemon, host="n1", seconds=10),
        ]
    )


@pytest.mark.parametrize(
    ("daemon", "messages", "now", "found"),
    [
        ("slurmctld", {0: DOWN}, 9000, (["peer-unreachable"], [])),
        ("slurmctld", {0: TIMED_OUT, 5: DOWN}, 9000, (["peer-unreachable"], [])),
        ("slurmctld", {0: DOWN, 8990: BACK}, 9000, ([], ["peer-unreachable"])),
        ("slurmctld", {0: NO_DBD}, 9000, (["peer-unreachable"], [])),
        ("slurmd", {0: MUNGE}, 9000, (["munge-down"], [])),
        ("slurmd", {0: UNREGISTERED}, 5, (["peer-unreachable"], [])),
        ("slurmd", {0: UNREGISTERED}, 30, ([], [])),
        ("slurmd", dict.fromkeys(range(0, 20, 2), INVALID), 25, (["munge-key-mismatch"], [])),
        ("slurmd", dict.fromkeys(range(0, 20, 2), INVALID), 40, ([], [])),
        ("slurmd", {0: INVALID}, 40, (["munge-key-mismatch"], [])),
    ],
)
def test_live(daemon, messages, now, found):
    assert places(attach(daemon, messages, now)) == found


@pytest.mark.parametrize(("port", "is_past"), [(6819, True), (6818, False)])
def test_live_an_open_connection_shows_that_the_peer_is_back(port, is_past):
    diagnosis = attach("slurmctld", {0: NO_DBD}, 30, [Endpoint("192.0.2.9", port)])
    assert places(diagnosis) == expected("peer-unreachable", is_past)


def test_a_node_that_is_named_with_its_domain_restarts(analyze):
    complaint = log({10: DIFFERS.replace("cn1", "cn1.example.org"), 60: ON})
    logs = {"slurmctld.log": complaint, "slurmd-cn1.example.org.log": log({20: NODE_UP})}
    assert places(analyze(logs)) == expected("slurm-config-mismatch", is_past=True)
