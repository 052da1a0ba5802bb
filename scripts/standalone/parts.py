"""Fetches Python, strace and libdw for a machine, and knows the package that each file is from."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from scripts.debian import Archive

PYTHON = "python{}.{}".format(*sys.version_info)  # this one compiles the bytecode
GLIBC = "2.17"
CONDA_PLATFORMS = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}
FROM_CONDA = {"x86_64": ("strace", "elfutils"), "aarch64": ()}
FROM_DEBIAN = {"x86_64": (), "aarch64": ("strace", "libelf1", "libdw1")}
DEBIAN_RELEASE = "bullseye"  # the oldest has the least need of a new glibc
# Libraries such as OpenSSL look for settings below their prefix, so it must be one of root's.
PREFIX = "/usr/lib/diag"


class Part(NamedTuple):
    name: str  # with its version and its distribution
    files: list[Path]
    licences: list[Path]


def fetch(machine: str, scratch: Path) -> list[Part]:
    return [*_from_conda(machine, scratch / "conda"), *_from_debian(machine, scratch / "debian")]


def conda_create(folder: Path, machine: str, *packages: str) -> None:
    channel = "--override-channels", "--channel=conda-forge"
    layout = "--no-pyc", "--always-copy", f"--relocate-prefix={PREFIX}", f"--prefix={folder}"
    command = ["micromamba", "create", "--quiet", "--yes", f"--platform={CONDA_PLATFORMS[machine]}"]
    # A root of its own, so that the build neither depends on the user's nor changes it.
    root = folder.with_name(f"{folder.name}-cache")
    environment = os.environ | {"CONDA_OVERRIDE_GLIBC": GLIBC, "MAMBA_ROOT_PREFIX": str(root)}
    subprocess.run([*command, *channel, *layout, *packages], env=environment, check=True)


def _from_conda(machine: str, folder: Path) -> Iterator[Part]:
    conda_create(folder, machine, PYTHON.replace("python", "python="), *FROM_CONDA[machine])
    for record in sorted(folder.glob("conda-meta/*.json")):
        package = json.loads(record.read_text())
        licences = Path(package["extracted_package_dir"], "info/licenses").rglob("*")
        yield Part(
            "{name} {version} ({license}), conda-forge's build {build}".format_map(package),
            [folder / file for file in package["files"]],
            sorted(filter(Path.is_file, licences)),
        )


def _from_debian(machine: str, folder: Path) -> Iterator[Part]:
    if not FROM_DEBIAN[machine]:
        return
    archive = Archive(DEBIAN_RELEASE, machine, folder.parent)
    archive.unpack("base-files", folder / "base-files")
    common = sorted(folder.glob("base-files/usr/share/common-licenses/*GPL-*"))
    for package in FROM_DEBIAN[machine]:
        version = archive.unpack(package, folder / package)
        notice = folder / package / "usr/share/doc" / package / "copyright"
        cited = [file for file in common if f"common-licenses/{file.name}" in notice.read_text()]
        name = f"{package} {version}, from Debian {DEBIAN_RELEASE}"
        yield Part(name, sorted((folder / package).rglob("*")), [notice, *cited])
