"""The deb in a fresh Debian tree, and the rpm's list of files."""

import os
import re
import shutil
import subprocess
import sys
from fnmatch import fnmatch

import pytest

from diag._cli import COMMANDS
from scripts.debian import mirror
from tests.support import ROOT, require_programs, require_root

pytestmark = [pytest.mark.install, pytest.mark.timeout(600)]

MANUAL = (ROOT / "docs/install.md").read_text()
DOCUMENTED = re.findall(r"^\| `(/\S+)` \|", MANUAL, re.MULTILINE)
NHC = """
    die() { echo "die $*"; }; log() { echo "log $*"; }; syslog() { :; }
    PATH=/sbin:/usr/sbin:/bin:/usr/bin
    source /etc/nhc/scripts/diag.nhc
    check_diag no-such-daemon
"""


def output(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, cwd=ROOT).stdout


@pytest.fixture(scope="module")
def packages(standalone, tmp_path_factory):
    require_programs("dpkg-deb", "rpmbuild")
    folder = tmp_path_factory.mktemp("packages")
    output(sys.executable, "-m", "scripts.packages", shutil.copy(standalone, folder))
    return {kind: next(folder.glob(f"*.{kind}")) for kind in ("deb", "rpm")}


@pytest.fixture(scope="module")
def debian(packages, tmp_path_factory):
    """Runs a script in the tree, in which the deb is installed."""
    require_root()
    require_programs("debootstrap")
    tree = tmp_path_factory.mktemp("debian")
    unshare = "unshare", "--mount", "--pid", "--ipc", "--uts", "--kill-child"
    options = "--variant=minbase", "--include=systemd", "bookworm"
    output(*unshare, "--mount-proc", "debootstrap", *options, tree, mirror())

    def run(script):
        command = [*unshare, "--net", f"--root={tree}", "--mount-proc", "bash", "-c", script]
        environment = {"PATH": "/usr/sbin:/usr/bin"}
        merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        result = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, **merged)
        return result.returncode, result.stdout

    shutil.copy(packages["deb"], tree / "diag.deb")
    status, said = run("dpkg --install /diag.deb")
    assert status == 0, said
    run.tree = tree
    yield run
    shutil.rmtree(tree)


def test_both_hold_what_the_manual_says(packages):
    in_rpm = set(output("rpm", "-qlp", packages["rpm"]).split())
    in_deb = {line.split()[-1][1:] for line in output("dpkg", "-c", packages["deb"]).splitlines()}
    files = {name for name in in_deb if not name.endswith("/")}
    assert files == {name for name in in_rpm if f"{name}/" not in in_deb}
    patterns = [f"{name}*" if name.endswith("/") else name for name in DOCUMENTED]
    assert {next((p for p in patterns if fnmatch(name, p)), name) for name in files} == set(
        patterns
    )


def test_the_rpm_holds_the_file_unchanged(packages, standalone):
    extract = f"rpm2cpio {packages['rpm']} | cpio --quiet --extract --to-stdout ./usr/bin/diag"
    assert subprocess.check_output(extract, shell=True) == standalone.read_bytes()


def test_it_runs_with_no_python(debian):
    status, said = debian("! command -v python3 && diag doctor")
    assert (status, said.count(" ok ")) == (0, 3), said


def test_the_unit_finds_it(debian):
    assert debian("systemd-analyze verify diag-watch@slurmd.service") == (0, "")


def test_the_nhc_check_finds_it(debian):
    assert "die 1 check_diag:  No process is called" in debian(NHC)[1]


def test_the_shell_completes(debian):
    typing = (
        'COMP_WORDS=(diag fleet --push-f) COMP_CWORD=2; _diag_completion diag; echo "$COMPREPLY"'
    )
    assert debian(f". /usr/share/bash-completion/completions/diag; {typing}") == (
        0,
        "--push-file\n",
    )


def test_the_man_page_has_every_command(debian):
    require_programs("man")
    command = ["man", "--warnings", "-l", debian.tree / "usr/share/man/man1/diag.1.gz"]
    page = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"MANWIDTH": "100"}
    )
    assert page.stderr == ""
    assert tuple(re.findall(r"^   diag (\w+) ", page.stdout, re.MULTILINE)) == COMMANDS
    assert "diag fleet -w 'cn[001-500]' slurmd" in page.stdout
