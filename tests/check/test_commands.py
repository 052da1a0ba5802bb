"""The schedulers' commands are bounded in time and output, and only trusted ones run."""

import os
import socket

import psutil
import pytest

from diag._check import commands
from diag._check.asking import _rows
from diag._check.knocking import knock
from diag._check.scheduler import Door, Question
from diag._schedulers.slurm.readers.scontrol import Scontrol
from tests.support import run_diag, wait_for


def run(folder, script, *arguments, seconds=30):
    (folder / "question").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "question").chmod(0o755)
    return commands.run(
        "question", arguments, folders=[str(folder)], environment=os.environ, seconds=seconds
    )


def test_arguments_reach_it_as_they_are(tmp_path):
    outcome = run(tmp_path, 'printf "%s|" "$@"; echo wrong >&2; exit 4', "a b", "$(c);")
    assert outcome[:3] == (4, b"a b|$(c);|", b"wrong\n")


def test_one_that_hangs_is_ended_with_its_children(tmp_path):
    outcome = run(tmp_path, "sleep 600 & echo $!; wait", seconds=2)
    assert (outcome.status, outcome.was_connected) == ("late", False)
    child = int(outcome.output)
    wait_for(
        lambda: not psutil.pid_exists(child) or psutil.Process(child).status() == "zombie",
        "its child to end",
    )


def test_endless_output_is_cut_at_a_line(tmp_path):
    outcome = run(tmp_path, "yes 123456")
    assert outcome.status == "too-much"
    assert commands.MOST_OUTPUT - 7 < len(outcome.output) <= commands.MOST_OUTPUT
    assert outcome.output.endswith(b"123456\n")


def test_one_that_others_could_replace_is_not_run(tmp_path):
    tmp_path.chmod(0o777)
    assert run(tmp_path, "echo ran").status == "missing"


def test_a_knock_tells_open_from_closed_and_the_server_sees_nothing():
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        doors = [Door("d", "host", *each.getsockname()) for each in (server, closed)]
        assert [contact.state for contact in knock(doors)] == ["open", "refused"]
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--job=--help"], "not a job's id"),
        (["--job", "1; reboot"], "not a job's id"),
        (["--job="], "not a job's id"),
        (["--job=1", "--node=cn01"], "not of both"),
        (["--node=-oProxyCommand=x"], "not a node set"),
        (["--node="], "not a node set"),
        (["--duration=0"], "makes no sense"),
    ],
)
def test_bad_arguments_are_refused(arguments, complaint):
    run = run_diag("check", *arguments)
    assert (run.returncode, run.stdout) == (2, "")
    assert complaint in run.stderr


def test_a_blank_line_within_a_node_does_not_part_it():
    output = (
        b"NodeName=cn3 Arch=x86_64\n   NodeAddr=ib3 Port=17003\n   State=DOWN\n\n   Reason=Gone\n\n"
    )
    source, node = _rows(Question("scontrol", [], Scontrol), commands.Outcome(0, output))
    assert (node.name, node.address, node.port, node.reason) == ("cn3", "ib3", 17003, "Gone")
    assert (source.lines, source.unread) == (4, 0)
