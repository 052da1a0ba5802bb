"""--output and --save destroy no evidence, and a replaced report stays its owner's."""

import os
import shutil
import struct
import subprocess

import pytest

from diag._cli.reporting import Reporting
from diag._model.errors import DiagError
from diag._readers import read_paths
from diag._report.output import write_file
from tests.live.support import started
from tests.report.samples import FULL_DISK
from tests.support import DIAG, require_root, run_diag


@pytest.fixture
def trace(tmp_path):
    path = tmp_path / "ticket/deep/trace"
    path.parent.mkdir(parents=True)
    path.write_text(FULL_DISK)
    (tmp_path / "soft").symlink_to(path)
    (tmp_path / "hard").hardlink_to(path)
    return path


def assert_refused(run, words="Will not overwrite"):
    assert (run.returncode, run.stdout) == (2, "")
    assert words in run.stderr


@pytest.mark.parametrize(
    ("given", "output"),
    [
        ("ticket/deep/trace", "ticket/deep/trace"),
        ("ticket/deep/trace", "soft"),
        ("ticket/deep/trace", "hard"),
        ("soft", "ticket/deep/../deep/trace"),
        ("ticket", "ticket/deep/trace"),
        ("-", "ticket/deep/trace"),
        ("/dev/stdin", "soft"),
    ],
)
def test_an_input_is_not_overwritten(trace, tmp_path, given, output):
    with trace.open() as stdin:
        assert_refused(run_diag("analyze", given, "-o", output, cwd=tmp_path, stdin=stdin))
    assert trace.read_text() == FULL_DISK


def test_a_capture_is_not_saved_over_itself(trace):
    saved = trace.with_name("saved")
    assert run_diag("analyze", trace.parent, "--save", saved).returncode == 1
    before = saved.read_bytes()
    for given in (saved, trace.parent):
        assert_refused(run_diag("analyze", given, "--save", saved))
    assert saved.read_bytes() == before


def test_other_files_are_written_and_replaced(trace, tmp_path):
    for output in ("report", "report", "ticket/new", os.devnull):
        assert run_diag("analyze", "ticket", "-o", output, cwd=tmp_path).returncode == 1
    assert "disk-full" in (tmp_path / "report").read_text()


@pytest.mark.parametrize("command", [("analyze", "soft"), ("attach", os.getpid())])
def test_the_report_and_the_capture_are_two_files(trace, tmp_path, command):
    (tmp_path / "link").symlink_to("new")
    assert_refused(run_diag(*command, "-o", "link", "--save", "new", cwd=tmp_path), "are both")
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    "command", [("attach", "-o"), ("attach", "--save"), ("watch", "--format=prometheus", "-o")]
)
def test_a_file_that_the_target_holds_is_not_replaced(tmp_path, command):
    log = tmp_path / "daemon.log"
    with started(["sh", "-c", 'exec 3>>"$0"; echo; read line', log]) as daemon:
        assert_refused(run_diag(*command, log, daemon.pid, "-d1"), "has open")
    assert log.read_text() == ""


def test_a_file_that_the_command_names_is_not_replaced(trace, tmp_path):
    assert_refused(run_diag("run", "-o", trace, "--", "cat", "ticket/deep/trace", cwd=tmp_path))
    assert trace.read_text() == FULL_DISK


def test_a_file_that_turns_out_to_be_a_source_is_not_replaced(trace):
    with pytest.raises(DiagError, match="Will not overwrite"):
        Reporting(output=trace).report(read_paths([trace]))
    assert trace.read_text() == FULL_DISK


@pytest.fixture
def others_file(tmp_path):
    require_root()
    path = tmp_path / "diag.prom"
    path.write_text("old")
    os.chown(path, 1234, 5678)
    path.chmod(0o640)
    return path


def access(path):
    status = path.stat()
    return status.st_uid, status.st_gid, status.st_mode & 0o7777


@pytest.mark.live
def test_the_owner_group_mode_and_access_list_stay(others_file):
    nobody = 2**32 - 1
    entries = [(1, 6, nobody), (2, 4, 4321), (4, 0, nobody), (0x10, 4, nobody), (0x20, 0, nobody)]
    listed = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *each) for each in entries)
    os.setxattr(others_file, "system.posix_acl_access", listed)
    with others_file.open() as reader:
        write_file(others_file, "new")
        assert reader.read() == "old"
    assert (others_file.read_text(), access(others_file)) == ("new", (1234, 5678, 0o640))
    assert os.getxattr(others_file, "system.posix_acl_access") == listed


@pytest.mark.live
def test_a_user_who_cannot_set_the_owner_writes_in_place(others_file, trace):
    unable = ["setpriv", "--bounding-set=-chown", "--inh-caps=-chown"]
    assert subprocess.run([*unable, *DIAG, "analyze", trace, "-o", others_file]).returncode == 1
    assert "disk-full" in others_file.read_text()
    assert access(others_file) == (1234, 5678, 0o640)
    assert not list(others_file.parent.glob(".diag-*"))


@pytest.mark.parametrize("command", [("fleet", "-w"), ("check", "--node")])
def test_a_file_that_this_hosts_daemon_holds_is_not_replaced(tmp_path, command):
    log, program = tmp_path / "daemon.log", shutil.copy("/bin/sh", tmp_path / "slurmctld")
    with started([program, "-c", 'exec 3>>"$0"; echo; read line', log]):
        options = "--no-ask", "--ssh-options=-oProxyCommand=false", "-o", log
        assert_refused(run_diag(*command, "cn1", *options), "has open")
