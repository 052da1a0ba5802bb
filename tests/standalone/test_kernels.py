"""The standalone file on other kernels, under QEMU's software emulation and with no network."""

import shutil
import subprocess
from typing import NamedTuple

import pytest

from scripts.debian import Archive
from tests.standalone import roots
from tests.support import require_programs

pytestmark = [pytest.mark.install, pytest.mark.timeout(900)]


class Guest(NamedTuple):
    machine: str
    release: str
    kernel: str
    gcc: int
    console: str
    qemu: tuple[str, ...]
    flags: tuple[str, ...] = ()


# It counts maps against the limit on locked memory.
OLD = Guest("x86_64", "bullseye", "amd64", 10, "ttyS0", ("-M", "q35", "-cpu", "Nehalem"))
# It has pages of 16 kB, and signs return addresses.
ARM = Guest(
    "aarch64",
    "trixie",
    "arm64-16k",
    14,
    "ttyAMA0",
    ("-M", "virt", "-cpu", "max,pauth-impdef=on,sve=off,sme=off"),
    ("-mbranch-protection=pac-ret",),
)
# With -icount the guest's clock counts instructions, so a busy host trips no time-out.
QEMU = "-accel tcg -icount shift=0 -smp 1 -m 1024 -nodefaults -nic none -display none -serial stdio -no-reboot"
BOOT = "quiet loglevel=1 panic=-1 mitigations=off no_timer_check init_on_alloc=0 nokaslr"
START = """\
mount -t devtmpfs dev /dev
mount -t tmpfs -o mode=700 home /root
step kernel sh -c 'uname -r; ulimit -l; grep -m1 Features /proc/cpuinfo'
"""
ON_THE_OLD_ONE = """\
export DIAG_EBPF_BUFFER=perf
step perf attach ebpf
mount -t securityfs security /sys/kernel/security
echo confidentiality >/sys/kernel/security/lockdown
step lockdown /diag doctor
"""


def boot(guest, standalone, scratch, script):
    require_programs(f"qemu-system-{guest.machine}", "cpio", "clang-14", "ld.lld-14", "dpkg-deb")
    archive, root, tools = (
        Archive(guest.release, guest.machine, scratch),
        scratch / "root",
        scratch / "tools",
    )
    archive.unpack(archive.dependency_of(f"linux-image-{guest.kernel}"), scratch / "kernel")
    for package in ("libc6", "busybox-static"):
        archive.unpack(package, root)
    for package in ("libc6-dev", "linux-libc-dev", f"libgcc-{guest.gcc}-dev"):
        archive.unpack(package, tools)
    for folder in ("bin", "lib"):
        if not (root / folder).exists():
            (root / folder).symlink_to(f"usr/{folder}")
    target = f"--target={guest.machine}-linux-gnu", f"--sysroot={tools}", "-fuse-ld=lld-14"
    options = "-O1", "-w", "-static", "-fno-optimize-sibling-calls", *guest.flags
    subprocess.run(["clang-14", *target, *options, "-o", root / "victim", roots.VICTIM], check=True)
    roots.furnish(root, standalone, f"{START}{script}poweroff -f\n")
    pack = "find . | cpio --quiet --create --format=newc --owner=0:0 >../initrd"
    subprocess.run(pack, shell=True, cwd=root, check=True)
    (kernel,) = scratch.glob("kernel/boot/vmlinuz-*")
    images = "-kernel", kernel, "-initrd", scratch / "initrd"
    command = [f"qemu-system-{guest.machine}", *guest.qemu, *QEMU.split(), *images]
    run = subprocess.run(
        [*command, "-append", f"console={guest.console} {BOOT}"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        errors="replace",
        timeout=800,
    )
    shutil.rmtree(scratch)  # half a gigabyte
    steps = roots.steps_in(run.stdout)
    assert "strace" in steps, run.stdout
    return steps


@pytest.fixture(scope="module")
def old(built, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("old")
    return boot(OLD, built(OLD.machine), scratch, roots.DIAGNOSING + ON_THE_OLD_ONE)


@pytest.fixture(scope="module")
def arm(built, tmp_path_factory):
    return boot(ARM, built(ARM.machine), tmp_path_factory.mktemp("arm"), roots.DIAGNOSING)


def test_the_guests_are_as_hard_as_meant(old, arm):
    release, locked_kilobytes = old["kernel"].output.split()
    assert (release[:5], locked_kilobytes) == ("5.10.", "64")
    assert {"paca", "16k"} <= set(arm["kernel"].output.replace("-", " ").split())


@pytest.mark.parametrize("guest", ["old", "arm"])
def test_doctor_passes(request, guest):
    roots.assert_doctor_passed(request.getfixturevalue(guest)["doctor"])


@pytest.mark.parametrize("backend", ["ebpf", "strace"])
@pytest.mark.parametrize("guest", ["old", "arm"])
def test_the_fault_is_named(request, guest, backend):
    roots.assert_diagnosed(request.getfixturevalue(guest)[backend], backend)


def test_perf_buffers_work_within_the_limit(old):
    roots.assert_diagnosed(old["perf"], "ebpf")


def test_lockdown_is_named(old):
    status, said = old["lockdown"]
    assert (status, "no  The kernel is in lockdown" in said, "strace  ok" in said) == (
        0,
        True,
        True,
    )
