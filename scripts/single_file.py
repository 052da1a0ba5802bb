"""Pack diag and its libraries into one file, for the Python that runs this."""

import sys
import tempfile
import zipfile
from datetime import datetime, timezone
from importlib.metadata import version
from pathlib import Path

import single_file_launcher as launcher
from pip_install import ROOT, install
from shiv.bootstrap.environment import Environment
from shiv.builder import create_archive
from shiv.constants import BUILD_AT_TIMESTAMP_FORMAT


def pack(packages: Path, output: Path) -> None:
    environment = Environment(
        built_at=datetime.now(timezone.utc).strftime(BUILD_AT_TIMESTAMP_FORMAT),
        shiv_version=version("shiv"),
        entry_point="diag._cli:main",
        compile_pyc=False,  # the first run is the urgent one, and needs few of the modules
    )
    # -I keeps out PYTHONPATH, which environment modules fill, and the user's own packages.
    interpreter = "/usr/bin/env -S python{}.{} -I".format(*sys.version_info[:2])
    output.parent.mkdir(parents=True, exist_ok=True)
    create_archive([packages], output, interpreter, f"{launcher.__name__}:main", environment)
    with zipfile.ZipFile(output, "a") as archive:
        archive.write(launcher.__file__, Path(launcher.__file__).name)
        archive.writestr("platform.txt", launcher.this_platform())


if __name__ == "__main__":
    output = Path(sys.argv[1]) if sys.argv[1:] else ROOT / "dist/diag.pyz"
    with tempfile.TemporaryDirectory() as scratch:
        pack(install(Path(scratch)), output)
    print(f"{output} is for {launcher.this_platform()}.")
