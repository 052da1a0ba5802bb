"""The standalone file on glibc 2.17 and busybox, and nothing else."""

import shutil
import subprocess

import pytest

from scripts.standalone.parts import GLIBC, conda_create
from tests.standalone import roots
from tests.support import require_programs, require_root

pytestmark = pytest.mark.install

OF_GLIBC = ("ld-linux-x86-64.so.2", "libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1", "libutil.so.1")  # fmt: skip
MORE = """\
step formats sh -c 'for format in html prometheus markdown; do
    echo "write(3</var/log/x>, \\"x\\", 1) = -1 ENOSPC (No space left on device)" |
        /diag analyze --redact --save "/tmp/$format" --format $format - | grep -c disk-full
done'
step imports /root/.diag-unpacked/*/bin/python3 -I -c '
import diag, importlib, pathlib, rich.progress
top = pathlib.Path(diag.__file__).parent
for file in top.glob("_*/**/*.py"):
    importlib.import_module(".".join(file.relative_to(top.parent).with_suffix("").parts))'
step notices cat /root/.diag-unpacked/*/NOTICES
"""


@pytest.fixture(scope="module")
def steps(standalone, tmp_path_factory):
    require_root()
    require_programs("busybox", "gcc", "unshare")
    scratch = tmp_path_factory.mktemp("bare")
    root = scratch / "root"
    for folder in ("bin", "lib64"):
        (root / folder).mkdir(parents=True)
    conda_create(scratch / "glibc", "x86_64", f"sysroot_linux-64={GLIBC}")
    for name in OF_GLIBC:
        shutil.copy(next(scratch.glob(f"glibc/*/sysroot/lib64/{name}")), root / "lib64")
    shutil.copy(shutil.which("busybox"), root / "bin")
    subprocess.run(["gcc", "-O1", "-w", "-static", "-o", root / "victim", roots.VICTIM], check=True)
    roots.furnish(root, standalone, f"mknod -m 666 /dev/null c 1 3\n{roots.DIAGNOSING}{MORE}")
    namespaces = "--mount", "--net", "--pid", "--kill-child"
    command = [shutil.which("unshare"), *namespaces, f"--root={root}", "/init"]
    run = subprocess.run(command, env={}, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return roots.steps_in(run.stdout)


def test_doctor_passes(steps):
    roots.assert_doctor_passed(steps["doctor"])


@pytest.mark.parametrize("backend", ["ebpf", "strace"])
def test_the_fault_is_named(steps, backend):
    roots.assert_diagnosed(steps[backend], backend)


def test_no_module_is_left_out(steps):
    assert steps["imports"] == (0, "\n")
    counts = steps["formats"].output.split()
    assert len(counts) == 3 and all(map(int, counts)), counts


def test_the_licences_come_with_it(steps):
    for part in ("python 3", "strace ", "elfutils ", "psutil-", "diag-"):
        assert f"\n==== {part}" in steps["notices"].output
    assert "GNU GENERAL PUBLIC LICENSE" in steps["notices"].output
