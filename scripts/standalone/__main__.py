import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from scripts.pip_install import ROOT
from scripts.standalone.packing import pack
from scripts.standalone.parts import CONDA_PLATFORMS, FROM_DEBIAN
from scripts.standalone.tree import lay_out


def main() -> None:
    parser = argparse.ArgumentParser("scripts/build-standalone")
    parser.add_argument("machines", nargs="*", metavar="MACHINE", help="x86_64, aarch64 or both")
    parser.add_argument("--into", type=Path, default=ROOT / "dist", metavar="FOLDER")
    options = parser.parse_args()
    for machine in options.machines or CONDA_PLATFORMS:
        if machine not in CONDA_PLATFORMS:
            parser.error(f"{machine} is neither x86_64 nor aarch64")
        for program in ("micromamba", "strip", *(["apt-get"] if FROM_DEBIAN[machine] else [])):
            if not shutil.which(program):
                sys.exit(f"Building for {machine} takes {program}.")
        output = options.into / f"diag-{machine}"
        with tempfile.TemporaryDirectory() as scratch:
            lay_out(Path(scratch, "tree"), machine, Path(scratch))
            pack(Path(scratch, "tree"), machine, output)
        print(f"{output}: {output.stat().st_size / 1e6:.1f} MB")


main()
