"""Unpacks Debian's packages of any release and architecture, and installs nothing."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


class Archive:
    """One release for one machine, as seen by an apt whose whole state is in a new folder."""

    def __init__(self, release: str, machine: str, scratch: Path) -> None:
        self._state = state = Path(tempfile.mkdtemp(dir=scratch))
        (state / "lists/partial").mkdir(parents=True)
        (state / "status").touch()
        (state / "sources.list").write_text(f"deb [signed-by={KEYRING}] {mirror()} {release} main")
        settings = {
            "Dir::State::Lists": state / "lists",
            "Dir::State::status": state / "status",
            "Dir::Cache": state,
            "Dir::Etc::SourceList": state / "sources.list",
            "Dir::Etc::SourceParts": os.devnull,
            "APT::Architecture": ARCHITECTURES[machine],
            "APT::Architectures": ARCHITECTURES[machine],
            "APT::Sandbox::User": "root",  # apt's own user cannot reach a private folder
            "Acquire::Languages": "none",
        }
        self._options = [f"--option={name}={value}" for name, value in settings.items()]
        _output("apt-get", *self._options, "update", "--error-on=any")

    def dependency_of(self, package: str) -> str:
        """The first, by which a package such as linux-image-amd64 names the present kernel."""
        return _output("apt-cache", *self._options, "depends", package).split()[2]

    def unpack(self, package: str, folder: Path) -> str:
        """The version that it got."""
        _output("apt-get", *self._options, "download", package, cwd=self._state)
        (file,) = self._state.glob(f"{package}_*.deb")
        folder.mkdir(parents=True, exist_ok=True)
        _output("dpkg-deb", "--extract", file, folder)
        return _output("dpkg-deb", "--field", file, "Version")


def mirror() -> str:
    if chosen := os.environ.get("DEBIAN_MIRROR"):
        return chosen
    mirrors = _output("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    if not mirrors:
        sys.exit("apt knows no Debian mirror: run apt-get update, or set DEBIAN_MIRROR.")
    return mirrors[0]


def _output(*command: str | Path, cwd: Path | None = None) -> str:
    run = subprocess.run(command, cwd=cwd, stdout=subprocess.PIPE, text=True, check=True)
    return run.stdout.strip()
