"""Where the standalone file unpacks itself, and what it does when that goes wrong."""

import os
import shutil
import subprocess
from importlib.metadata import version

import pytest

from tests.lab.hosts import USER, Lab

pytestmark = pytest.mark.install


@pytest.fixture
def folder(tmp_path):
    yield tmp_path / "a folder's name"
    shutil.rmtree(tmp_path)


def run(file, folder, *arguments, shell="sh", **environment):
    environment = os.environ | environment | {"DIAG_UNPACK_DIR": str(folder)}
    command = [shutil.which(shell), file, *(arguments or ["--version"])]
    return subprocess.run(
        command, env=environment, cwd=folder.parent, capture_output=True, text=True
    )


def test_many_start_at_once_and_leave_one_copy(standalone, folder):
    environment = os.environ | {"DIAG_UNPACK_DIR": str(folder)}
    options = {"env": environment, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    runs = [subprocess.Popen([standalone, "--version"], **options) for _ in range(16)]
    assert {(each.communicate()[0], each.returncode) for each in runs} == {
        (f"diag {version('diag')}\n".encode(), 0)
    }
    assert len(list(folder.iterdir())) == 1


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_copy_that_a_cleaner_has_been_at_is_replaced(standalone, folder, shell):
    assert run(standalone, folder, shell=shell).returncode == 0
    (copy,) = folder.iterdir()
    oldest = min(filter(os.path.isfile, copy.rglob("*")), key=lambda file: (file.stat().st_ctime_ns, file.name != "whole"))  # fmt: skip
    oldest.unlink()
    shutil.rmtree(copy / "lib")
    assert run(standalone, folder, shell=shell).returncode == 0
    assert list(folder.iterdir()) == [copy]


def test_it_takes_no_code_from_the_environment(standalone, folder):
    alarm = folder.parent / "alarm"
    for name in ("id", "ls", "tar", "gzip", "uname", "typer.py", "diag.py", "libz.so.1"):
        (folder.parent / name).write_text(f"#!/bin/sh\n: >{alarm}\n")
        (folder.parent / name).chmod(0o755)
    places = dict.fromkeys(
        ("PATH", "PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH"), str(folder.parent)
    )
    result = run(standalone, folder, "explain", **places, TAR_OPTIONS="--strip-components=1")
    assert (result.returncode, result.stderr, alarm.exists()) == (0, "", False)


def test_it_unpacks_nowhere_that_others_control(standalone, unsafe_folder):
    result = run(standalone, unsafe_folder)
    assert (result.returncode, list(unsafe_folder.iterdir())) == (2, [])
    assert "DIAG_UNPACK_DIR" in result.stderr


def test_a_file_that_is_cut_short_leaves_nothing(standalone, folder):
    (cut := folder.parent / "cut").write_bytes(standalone.read_bytes()[:-1000])
    result = run(cut, folder)
    assert (result.returncode, list(folder.iterdir())) == (2, [])
    assert "is damaged" in result.stderr


def test_another_machines_file_says_so(built, standalone, folder):
    result = run(built("aarch64"), folder)
    assert (result.returncode, result.stderr) == (
        2,
        "diag: This file is for aarch64, not x86_64.\n",
    )


@pytest.mark.lab
def test_it_passes_over_a_full_disk_a_squatted_folder_and_noexec(standalone):
    with Lab() as lab:
        host = lab.host("cn01", "127.0.1.1")
        shutil.copy(standalone, host.path("/diag"))
        host.run("mount", "-t", "tmpfs", "-o", "size=80m,mode=700", "small", "/root")
        host.make_folders(USER, "/var/tmp/diag-unpacked-0")
        host.run("mount", "-t", "tmpfs", "tmp", "/tmp")

        def copies():
            host.run("env", f"HOME=/home/{USER}", "/diag", "--version")
            places = "/root", "/home", "/var/tmp", "/tmp", "/dev/shm"
            return host.run(
                "find", *places, "-name", "diag-x86_64*", "-printf", "%h "
            ).stdout.split()

        assert copies() == ["/tmp/diag-unpacked-0"]
        host.run("mount", "-o", "remount,noexec", "/tmp")
        assert copies() == ["/tmp/diag-unpacked-0", "/dev/shm/diag-unpacked-0"]
