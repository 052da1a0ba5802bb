"""`diag fleet` with a stand-in for ssh that runs the command here; test_over_ssh.py has sshd."""

import json
import os
import pty
import signal
import subprocess

import pytest

from diag._report import Format
from tests.fleet.support import finding, report
from tests.support import DIAG, run_diag, wait_for, write_files

SSH = """\
#!/bin/sh
cd "$(dirname "$0")"
while [ $# -gt 2 ]; do echo "$1" >>ssh-options; shift; done
NODE=$1 exec sh -c "exec $2"
"""
REMOTE = """\
#!/bin/sh
printf '%s\\n' "$@" >"$NODE.arguments"
case $NODE in
sick*) cat sick.json; exit 1 ;;
hung*) exec sleep 100 ;;
flood*) exec cat /dev/zero ;;
nasty*) printf 'diag: \\033[2J<script>x</script> password=hunter2hunter2\\n' >&2; exit 2 ;;
*) cat clear.json ;;
esac
"""
GROUPS = """\
[Main]
default: site
[site]
map: echo $GROUP >>asked; case $GROUP in compute) echo 'cn[1-4]';; odd) echo -x;; *) false;; esac
"""


@pytest.fixture
def site(tmp_path, monkeypatch):
    clush = f"[Main]\nssh_path: {tmp_path}/ssh\nssh_user: admin\nssh_options: -oFromFile=1\n"
    files = {"ssh": SSH, "remote": REMOTE, "clush.conf": clush, "groups.conf": GROUPS}
    reports = {"clear.json": report(), "sick.json": report(finding("disk-full:/var"))}
    write_files(tmp_path, files | reports)
    for program in ("ssh", "remote"):
        (tmp_path / program).chmod(0o755)
    monkeypatch.setenv("CLUSTERSHELL_CFGDIR", str(tmp_path))
    return tmp_path


FLEET = ("fleet", "--remote-command", "./remote")


def states(*arguments):
    run = run_diag(*FLEET, "--format", "json", *arguments)
    assert run.stderr == ""
    return run.returncode, {g["nodes"]: g["state"] for g in json.loads(run.stdout)["nodes"]}


def test_groups_ranges_and_exclusions(site):
    arguments = ("-w", "@compute!cn1", "-w", "gpu[1-5/2]", "-x", "cn3,gpu5", "slurmd")
    assert states(*arguments) == (0, {"cn[2,4],gpu[1,3]": "clear"})


def test_a_problem_outranks_a_node_that_says_too_much(site):
    assert states("-w", "cn1,flood1", "slurmd") == (3, {"flood1": "garbled", "cn1": "clear"})
    assert states("-w", "sick1,flood1", "slurmd") == (1, {"sick1": "problem", "flood1": "garbled"})


def test_a_hung_node_gives_up_its_place(site):
    options = ("-w", "hung[1-2],z1", "--fanout=1", "--duration=1", "--timeout=2")
    assert states(*options, "slurmd") == (3, {"hung[1-2]": "slow", "z1": "clear"})


def test_what_the_user_gives_reaches_the_node_as_one_argument_each(site):
    name, key = "-a b'; touch x; $(touch x) %h", "disk-full:/a `touch x`"
    options = ("--remote-command", "./remote 'a;b' $HOME", "--ssh-options=-p 2222")
    states("-w", "cn1", "--ignore", key, *options, "--", name)
    arguments = (site / "cn1.arguments").read_text().splitlines()
    assert arguments[:3] == ["a;b", "$HOME", "attach"]
    assert arguments[-2:] == ["--", name]
    assert f"--ignore={key}" in arguments
    assert not (site / "x").exists()
    for_ssh = (site / "ssh-options").read_text().split()
    assert for_ssh[:3] == ["-p", "2222", "-oFromFile=1"]
    assert "admin" in for_ssh


@pytest.mark.parametrize(
    ("nodes", "complaint"),
    [
        ("cn[1-99999999999]", "100,000"),
        ("r[1-999]c[1-999]n[1-999]", "100,000"),
        ("cn1!cn[1-99999999]", "100,000"),
        ("cn[5-1]", "not a node set"),
        ("cn[1-", "not a node set"),
        ("@a;touch x", "not a node set"),
        ("@$(id)", "not a node set"),
        ("-v", "not a host name"),
        ("@odd", "not a host name"),
        ("@absent", "groups"),
        ("@elsewhere:compute", "groups"),
        ("cn1!cn1", "empty"),
    ],
)
def test_a_bad_node_set_is_refused_before_anything_runs(site, nodes, complaint):
    run = run_diag(*FLEET, f"--nodes={nodes}", "slurmd")
    assert run.returncode == 2
    assert complaint in run.stderr
    assert not (site / "ssh-options").exists()
    assert not (site / "x").exists()


@pytest.mark.parametrize("format", [each.value for each in Format])
def test_every_format_tells_of_every_state_and_passes_nothing_harmful(site, format):
    run = run_diag(*FLEET, "-w", "cn[1-3],sick1,nasty1", "--format", format, "slurmd")
    assert run.returncode == (2 if format == "nagios" else 1)
    assert all(word in run.stdout for word in ("disk-full", "failed", "clear"))
    assert "sick1" in run.stdout or format == "prometheus"
    assert "\x1b" not in run.stdout
    assert "hunter2" not in run.stdout
    if format == "html":
        assert "<script>x" not in run.stdout


def test_redaction_keeps_the_shape_of_node_sets(site):
    run = run_diag(*FLEET, "-w", "oak[01-03],sickbay7", "--redact", "--format=json", "slurmd")
    assert "oak" not in run.stdout
    assert "sickbay" not in run.stdout
    assert json.loads(run.stdout)["nodes"][1]["nodes"].endswith("[01-03]")


def test_a_terminal_shows_progress_and_ctrl_c_gives_the_answers_so_far(site):
    screen, terminal = pty.openpty()
    command = [*DIAG, *FLEET, "-w", "cn1,hung1", "--format=json", "slurmd"]
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=environment) as run:
        wait_for(lambda: b"1/2" in os.read(screen, 4096), "the progress bar")
        run.send_signal(signal.SIGINT)
        groups = json.loads(run.communicate()[0])["nodes"]
    assert run.returncode == 3
    assert {g["nodes"]: g["state"] for g in groups} == {"hung1": "failed", "cn1": "clear"}


def test_answers_are_shown_if_they_cannot_be_written(site):
    options = "--no-ask", "--remote-command=./remote", "--output=/dev/full"
    run = run_diag("fleet", "-w", "sick1", "slurmd", *options)
    assert run.returncode == 2
    assert "disk-full" in run.stdout
