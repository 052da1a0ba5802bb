"""diag away from the checkout: from a wheel, from a git URL, and as the single file."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from diag._live.ebpf.source import COMPILED
from tests.lab.hosts import USER, Lab
from tests.support import DIAG, ROOT, require_programs, require_root, wait_for

pytestmark = pytest.mark.install

FULL = 'write(3</var/log/app.log>, "x", 1) = -1 ENOSPC (No space left on device)\n' * 3
AT_ITS_LIMIT = """
import os, time
fd = os.open("/dev/null", os.O_RDONLY)
while True:
    try:
        os.dup(fd)
    except OSError:
        time.sleep(0.05)
"""
PIP = (sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check")


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, cwd="/", **options)


def must(*command):
    result = run(*command)
    assert result.returncode == 0, result.stderr


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """The files as they are now, committed or not, in a repository of their own."""
    folder = tmp_path_factory.mktemp("source")
    for name in ("diag", "probes"):
        junk = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / name, folder / name, symlinks=True, ignore=junk)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    return folder


def installed(folder, requirement):
    must(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
    must(*PIP, "--python", folder / "venv/bin/python", "install", "--no-compile", requirement)
    return folder / "venv/bin/diag"


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    must(*PIP, "wheel", "--no-deps", "--wheel-dir", folder, source)
    return installed(folder, next(folder.glob("*.whl")))


@pytest.fixture(scope="module")
def git_url(source, tmp_path_factory):
    require_programs("git")
    git = ("git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.org")
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--no-verify", "-m", "All"]):
        must(*git, *step)
    return installed(tmp_path_factory.mktemp("git"), f"git+{source.as_uri()}")


@pytest.fixture(scope="module")
def single_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("single")
    must(sys.executable, ROOT / "scripts/single_file.py", folder / "diag.pyz")
    # The first line finds Python by name; this one has none of diag's libraries.
    (folder / "python{}.{}".format(*sys.version_info)).symlink_to(os.path.realpath(sys.executable))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(folder), prepend=os.pathsep)
        patch.setenv("SHIV_ROOT", str(folder / "unpacked"))
        yield folder / "diag.pyz"


@pytest.fixture(params=["wheel", "git_url", "single_file"])
def diag(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("format", ["html", "prometheus"])
def test_it_diagnoses_offline(diag, format):
    result = run(diag, "analyze", "--format", format, "-", input=FULL)
    assert result.returncode == 1, result.stderr
    assert "disk-full" in result.stdout


def test_it_explains(diag):
    result = run(diag, "explain")
    assert "disk-full" in result.stdout
    assert result.stdout == run(*DIAG, "explain").stdout


def test_the_wheel_leaves_out_no_data_file(wheel, source):
    def files(package):
        found = [
            Path(top, name)
            for top, _, names in os.walk(package, followlinks=True)
            for name in names
        ]
        return {path.relative_to(package) for path in found if path.suffix not in (".pyc", ".md")}

    assert files(next(wheel.parent.parent.glob("lib/*/site-packages/diag"))) == files(
        source / "diag"
    )


@pytest.mark.live
def test_it_attaches_with_ebpf(diag, request):
    require_root()
    with subprocess.Popen(["prlimit", "--nofile=32", sys.executable, "-c", AT_ITS_LIMIT]) as victim:
        wait_for(lambda: psutil.Process(victim.pid).num_fds() == 32, "it to reach its limit")
        options = ("--backend=ebpf", "--duration=2", "--format=json")
        result = run(diag, "attach", *options, str(victim.pid))
        victim.kill()
    assert result.returncode == 1, result.stderr
    report = json.loads(result.stdout)
    is_precompiled = COMPILED.exists() and request.node.callspec.id != "git_url"
    assert report["capture"]["loader"].startswith("precompiled" if is_precompiled else "bcc")
    assert "fd-limit" in [finding["id"] for finding in report["findings"]]


def test_the_single_file_imports_nothing_that_the_environment_names(single_file, tmp_path):
    (tmp_path / "typer.py").write_text("raise SystemExit('planted')")
    planted = dict.fromkeys(("PYTHONPATH", "SHIV_PREPEND_PYTHONPATH"), str(tmp_path))
    result = subprocess.run([single_file, "--version"], cwd=tmp_path, env=os.environ | planted)
    assert result.returncode == 0


def test_the_single_file_unpacks_nowhere_that_others_control(single_file, unsafe_folder):
    result = run(single_file, "--version", env=os.environ | {"SHIV_ROOT": str(unsafe_folder)})
    assert (result.returncode, list(unsafe_folder.iterdir())) == (2, [])
    assert "SHIV_ROOT" in result.stderr


@pytest.mark.lab
def test_the_single_file_passes_over_a_full_disk_and_a_squatted_folder(single_file):
    with Lab() as lab:
        host = lab.host("cn01", "127.0.1.1")
        shutil.copy(single_file, host.path("/diag.pyz"))
        host.make_folders(USER, "/var/tmp/diag-unpacked-0")
        host.run("mkdir", "/small")
        host.run("mount", "-t", "tmpfs", "-o", "size=1m,mode=700", "small", "/small")
        host.run("sed", "-i", "s,:/root:,:/small:,", "/etc/passwd")
        host.run("env", f"HOME=/home/{USER}", sys.executable, "-I", "/diag.pyz", "--version")
        unpacked = host.run("find", "/", "/small", "-xdev", "-name", "diag.pyz_*").stdout
    assert [os.path.dirname(path) for path in unpacked.split()] == ["/tmp/diag-unpacked-0"]
