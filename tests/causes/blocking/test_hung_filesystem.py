import os

import pytest

from diag._diagnose import diagnose
from diag._model.snapshots import Mount, Node
from diag._model.source import Source
from tests.support import ids, require, roots
from tests.victims.harness import assert_cause

STALE = 'stat("/home/ann/job{}", 0x7ffd0) = -1 ESTALE (Stale file handle)\n'


@pytest.mark.live
def test_victim_whose_log_is_on_the_dead_mount_too():
    require(os.access("/dev/fuse", os.W_OK), "FUSE")
    # strace cannot even begin to trace a thread in this state, so it saves nothing.
    for finding in assert_cause("hung_filesystem", "hung-filesystem", ways=["ebpf", "strace"]):
        assert finding["confidence"] == "confirmed"
        assert "statfs" in finding["summary"]
        assert "/spool (fuse from files)" in finding["summary"]


def test_names_the_mount(analyze):
    mounts = "/dev/sda1 on / type ext4 (rw)\nfiler:/export on /home type nfs4 (rw,hard)"
    (finding,) = analyze('stat("/home/ann/job.sh",  <unfinished ...>', mounts).findings
    assert finding.key == "hung-filesystem:/home"
    assert "filer:/export" in finding.summary


@pytest.mark.parametrize(
    "trace",
    [
        'getpid() = 7\nstat("/home/ann/job.sh",  <unfinished ...>',
        'openat(AT_FDCWD, "/run/spoold/commands", O_RDONLY <unfinished ...>',
        "read(3</proc/kmsg>,  <unfinished ...>",
        "read(3</srv/commands>,  <unfinished ...>",
        STALE.format(1),
    ],
)
def test_lookalikes(analyze, trace):
    assert ids(analyze(trace)) == []


def test_stale_handles_that_repeat(analyze):
    assert ids(analyze("".join(map(STALE.format, range(4))))) == ["hung-filesystem"]


def test_a_kernel_stack(analyze):
    stack = "[<0>] {}+0x1e/0xa0\n[<0>] do_syscall_64+0x5b/0x1b0"
    assert ids(analyze(stack.format("rpc_wait_bit_killable"))) == ["hung-filesystem"]
    assert ids(analyze(stack.format("ep_poll"))) == []
    locking = stack.format("nfs4_retry_setlk+0x40/0x90\n[<0>] fcntl_setlk")
    assert ids(analyze(locking)) == ["file-lock-wait"]


def test_the_kernel_log(analyze):
    lost = "Mar  3 10:00:00 head kernel: nfs: server filer not responding, still trying\n"
    (finding,) = analyze(lost).findings
    assert (finding.id, finding.subject.host) == ("hung-filesystem", "filer")
    assert ids(analyze(lost + "Mar  3 10:00:02 head kernel: nfs: server filer OK\n")) == []


EXECS = """\
40 10:00:00.1 clone(child_stack=NULL, flags=SIGCHLD) = 41
41 10:00:00.2 execve("/apps/bin/copy", ["copy"], 0x1000 /* 2 vars */ <{} ...>
40 10:00:00.3 clone(child_stack=NULL, flags=SIGCHLD) = 42
42 10:00:00.4 execve("/apps/bin/job", ["job"], 0x1000 /* 2 vars */ <unfinished ...>
{}40 10:00:09.0 getpid() = 40
"""
REAPED = "40 10:00:01.0 wait4(-1, [{{WIFEXITED(s) && WEXITSTATUS(s) == 0}}], 0, NULL) = {}\n"


@pytest.mark.parametrize(
    ("marker", "then", "expected"),
    [
        ("unfinished", "", ["hung-filesystem"]),
        ("detached", "", []),
        ("unfinished", "strace: Process 41 detached\n", []),
        ("unfinished", REAPED.format(41) + REAPED.format(42), []),
    ],
)
def test_an_exec_at_which_strace_let_go_has_not_hung(analyze, marker, then, expected):
    assert ids(analyze(EXECS.format(marker, then))) == expected


@pytest.mark.parametrize(("error", "kind"), [("EIO", "nfs4"), ("ETIMEDOUT", "ext4")])
def test_a_write_that_waited_for_a_server_and_then_failed_is_the_stall(analyze, error, kind):
    write = f'write(5</data/out>, "up", 2) = -1 {error} (Failed) <35.0>'
    diagnosis = analyze(write, {"mounts": f"store:/data /data {kind} rw,soft 0 0"})
    assert roots(diagnosis) == ["hung-filesystem"]
    assert "waited 35 s in write on /data/out" in diagnosis.findings[0].summary


@pytest.mark.parametrize(
    "mounts",
    [
        "/dev/sda1 on / type ext4 (rw)",
        "overlay on / type overlay (rw)",
        "/dev/sda1 on / type ext4 (rw)\n/dev/sda2 on /home type xfs (rw)",
    ],
)
@pytest.mark.parametrize(
    "seen",
    [
        "".join(map(STALE.format, range(3))),
        "[2026-03-01T10:00:00.000] error: epilog failed: rc:1 output:/bin/mkdir: "
        "cannot create directory '/home/ann/done': Stale file handle\n",
    ],
    ids=["trace", "script"],
)
def test_a_stale_handle_is_not_blamed_on_the_local_disk_above_it(analyze, seen, mounts):
    finding = analyze(seen, mounts).findings[0]
    assert finding.id == "hung-filesystem"
    assert finding.summary.endswith("the file system that holds it.")


def test_a_logged_stale_handle_is_not_keyed_to_the_local_root(analyze):
    log = "[2026-03-01T10:00:00.000] error: Cannot open /proj/b/y: Stale file handle\n" * 3
    (finding,) = analyze(log, "/dev/sda1 on / type ext4 (rw)").findings
    assert finding.key == "hung-filesystem:/proj/b"


@pytest.mark.parametrize(
    ("path", "confidence"), [("/data", "likely"), ("/scratch/data", "possible")]
)
def test_a_reason_names_a_silent_mount_only_by_its_whole_path(path, confidence):
    place = {"source": Source("check"), "line": 1, "text": "row"}
    mount = Mount(**place, path="/data", device="filer:/export", type="nfs", state="silent")
    node = Node(**place, scheduler="slurm", name="cn1", states=("drain",), reason=f"{path} is bad")
    found = {each.id: each for each in diagnose([place["source"], mount, node]).findings}
    assert found["hung-filesystem"].confidence == confidence
