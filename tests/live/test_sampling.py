"""Counts are exact whatever is recorded, and what matters is recorded whatever the rate."""

import itertools

import pytest

from diag._diagnose import diagnose
from diag._live.capture import Capture
from diag._live.ebpf import session
from diag._live.options import Backend
from diag._live.survey import Survey
from diag._live.target import find_target
from diag._model.calls import Call
from diag._model.events import Gap
from diag._model.snapshots import DescriptorListing
from tests.live.support import calls_named, compiled, of_kind, python, records_of, started
from tests.victims.harness import require_tracers

pytestmark = pytest.mark.live


def test_counts_are_exact_and_what_was_left_out_is_said(loader, buffer, tmp_path):
    records = records_of([compiled("busy", tmp_path), "4", "100003"], "ebpf")
    diagnosis = diagnose(records)
    counts = {name: (n.calls, n.errors) for name, n in diagnosis.syscalls.items()}
    assert (counts["getppid"], counts["fchdir"]) == ((400_012, 0), (40_004, 40_004))
    assert counts["execve"] == (1, 0)
    recorded = sum(call.result is not None for call in of_kind(records, Call))
    total = sum(calls for calls, _ in counts.values())
    assert (diagnosis.capture.sampled_out, diagnosis.capture.lost) == (total - recorded, 0)
    assert recorded < total / 2


def test_both_back_ends_count_a_small_program_alike(tmp_path):
    require_tracers()
    command = [compiled("busy", tmp_path), "0", "0"]
    ebpf, strace = (diagnose(records_of(command, way)).syscalls for way in ("ebpf", "strace"))
    assert len(ebpf) > 5
    assert {name: (n.calls, n.errors) for name, n in ebpf.items()} == {
        name: (n.calls, n.errors) for name, n in strace.items()
    }


def test_events_that_find_the_buffer_full_are_counted_as_lost(monkeypatch):
    require_tracers()
    monkeypatch.setattr(session, "RING_BYTES", 1 << 16)
    program = "import os\nprint(flush=True)\ninput()\nfor _ in range(5003): os.getppid()\nprint(flush=True)\ninput()\nos.getuid()"
    with started(python(program)) as process, Capture(find_target(process.pid)) as capture:
        process.stdin.write(b"\n")
        process.stdout.readline()
        batches = iter(capture)
        records = [*next(batches), *next(batches)]
        process.stdin.write(b"\n")
        records += itertools.chain.from_iterable(batches)
    diagnosis = diagnose(records)
    assert diagnosis.syscalls["getppid"].calls == 5003
    missing = 5003 - len(calls_named(records, "getppid"))
    assert diagnosis.capture.lost + diagnosis.capture.sampled_out >= missing
    assert diagnosis.capture.lost > 0
    assert "lost" in [gap.reason for gap in of_kind(records, Gap)]


@pytest.fixture(scope="module", params=["keeping up", "behind"])
def haystack(request, tmp_path_factory):
    require_tracers()
    folder = tmp_path_factory.mktemp("needles")
    with (
        started([compiled("needles", folder)], cwd=folder) as process,
        Capture(find_target(process.pid), backend=Backend.EBPF) as capture,
    ):
        process.stdin.write(b"\n")
        if request.param == "behind":
            process.wait()
        records = list(capture.records())
    assert capture.info.lost == 0
    return records


def test_calls_between_gaps_are_consecutive(haystack):
    runs = itertools.groupby(haystack, lambda record: isinstance(record, Gap))
    bursts = [calls_named(list(run), "openat", "close") for is_gap, run in runs if not is_gap]
    assert sum(len(burst) > 200 for burst in bursts) >= 2
    for burst in bursts:
        names = [call.name for call in burst if call.fd != 3]
        assert all(one != next_one for one, next_one in itertools.pairwise(names))


def test_a_new_error_and_a_slow_call_are_kept(haystack):
    assert [call.path for call in calls_named(haystack, "chdir")] == ["/no/such/folder"]
    assert [call.timeout for call in calls_named(haystack, "poll", "ppoll")] == [0.6]


def test_a_stolen_log_is_seen_from_its_close_to_its_next_write(haystack):
    close, socket, write = (
        call
        for call in calls_named(haystack, "close", "socket", "write")
        if 3 in (call.fd, call.result)
    )
    assert "steal" in [frame.function for frame in close.stack]
    assert (socket.name, write.data[-6:], write.error) == ("socket", b"ended\n", "ENOTCONN")
    assert diagnose(haystack).findings[0].id == "fd-reuse-after-close"


@pytest.mark.parametrize("haystack", ["keeping up"], indirect=True)
def test_descriptors_are_listed_again_after_a_gap(haystack):
    first_gap = haystack.index(of_kind(haystack, Gap)[0])
    assert of_kind(haystack[first_gap:], DescriptorListing)


CHURN = """
    import os, socket, sys, tempfile, threading, time
    os.chdir(sys.argv[1])

    def serve():
        while True:
            ours, theirs = socket.socketpair()
            ours.send(b"request")
            theirs.recv(100)
            ours.close(), theirs.close()

    threading.Thread(target=serve).start()
    print(flush=True)
    while True:  # a log that is reopened for every few lines, on numbers that sockets share
        with open("daemon.log", "w", buffering=1) as log:
            for pause in (0, 0, 0.12):
                log.write(time.strftime("%Y-%m-%d %H:%M:%S all is well\\n"))
                time.sleep(pause)
"""


def test_gaps_make_no_finding_of_healthy_churn(tmp_path):
    require_tracers()
    with (
        started(python(CHURN, tmp_path)) as process,
        Capture(find_target(process.pid), backend=Backend.EBPF, duration=120) as capture,
    ):
        records = []
        for batch in capture:
            records += batch
            if len(of_kind(records, Gap)) > 25:
                capture.stop()
    diagnosis = diagnose(records)
    assert len(of_kind(records, Gap)) > 25
    assert diagnosis.capture.sampled_out
    assert diagnosis.findings == ()


def test_a_listing_does_not_overtake_the_close_that_came_before_it(tmp_path, monkeypatch):
    require_tracers()
    program = """
        import os, socket
        log = os.open("daemon.log", os.O_WRONLY | os.O_CREAT)
        print(flush=True), input(), os.close(log)
        stray = socket.socket()
        print(flush=True), input()
    """
    with (
        started(python(program), cwd=tmp_path) as process,
        Capture(find_target(process.pid), backend=Backend.EBPF) as capture,
    ):
        look = Survey.look

        def look_after_the_close(*arguments):
            process.stdin.write(b"\n")
            process.stdout.readline()
            return look(*arguments)

        monkeypatch.setattr(Survey, "look", look_after_the_close)
        records = capture.look()
    listing = of_kind(records, DescriptorListing)[0]
    assert [row.file.kind for row in listing.rows if row.fd == 3] == ["socket"]
    assert records.index(calls_named(records, "close")[0]) < records.index(listing)
