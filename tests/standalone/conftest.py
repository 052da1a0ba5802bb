import fcntl
import os
import subprocess
import sys

import pytest

from tests.support import ROOT, require, require_programs


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """Gives the standalone file for a machine. The workers of one run build it once."""
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "standalone"
    folder.mkdir(exist_ok=True)

    def file_for(machine):
        require_programs("micromamba", "clang-14", "strip", "apt-get")
        with (folder / f"{machine}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (folder / machine).exists():
                build = sys.executable, "-m", "scripts.standalone", f"--into={folder / machine}"
                subprocess.run([*build, machine], cwd=ROOT, check=True)
        return folder / machine / f"diag-{machine}"

    return file_for


@pytest.fixture(scope="session")
def standalone(built):
    require(os.uname().machine == "x86_64", "an x86-64 host")
    return built("x86_64")
