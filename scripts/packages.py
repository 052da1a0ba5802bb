"""Wrap standalone files in a deb and an rpm each, with dpkg-deb and rpmbuild."""

import gzip
import os
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import metadata
from pathlib import Path

from diag import DiagError
from diag._fleet.pushing import Standalone
from scripts.debian import ARCHITECTURES
from scripts.manual_page import manual_page
from scripts.pip_install import ROOT
from scripts.standalone.packing import read_packed
from scripts.standalone.tree import NOTICES

ABOUT = metadata("diag")
NHC_CHECK = "/etc/nhc/scripts/diag.nhc"
DOCUMENTS = "/usr/share/doc/diag"
DESCRIPTION = (
    "It traces a daemon, or reads its logs, and prints the cause, the evidence and the fix."
)
CONTROL = """\
Package: diag
Version: {version}
Architecture: {architecture}
Maintainer: {maintainer}
Installed-Size: {kilobytes}
Depends: libc6 (>= 2.17)
Section: admin
Priority: optional
Description: {summary}
 {description}
"""
# rpm would strip the file as a program, and older ones cannot read the default compression.
SPEC = """\
%global __os_install_post %nil
%global _binary_payload w1.gzdio
Name: diag
Version: {version}
Release: 1
Summary: {summary}
License: MIT, and others in {documents}/copyright
AutoReqProv: no
Requires: glibc >= 2.17, /bin/sh, coreutils, gzip, tar
%description
{description}
%install
cp -a "%{{tree}}/." "%{{buildroot}}"
%files
%defattr(-,root,root)
%config(noreplace) {nhc_check}
{documents}
{files}
"""


def contents(file: Standalone) -> dict[str, bytes]:
    asking = os.environ | {"_DIAG_COMPLETE": "source_bash"}
    completion = subprocess.check_output([sys.executable, "-m", "diag"], env=asking)
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    unit = ROOT / "contrib/systemd/diag-watch@.service"
    return {
        "/usr/bin/diag": file.path.read_bytes(),
        "/usr/share/man/man1/diag.1.gz": gzip.compress(manual_page().encode(), mtime=0),
        "/usr/share/bash-completion/completions/diag": completion,
        f"/usr/lib/systemd/system/{unit.name}": unit.read_bytes(),
        NHC_CHECK: (ROOT / "contrib/nhc/diag.nhc").read_bytes(),
        f"{DOCUMENTS}/copyright": read_packed(file, NOTICES),
        **{f"{DOCUMENTS}/{page.relative_to(ROOT)}": page.read_bytes() for page in pages},
    }


def package(file: Standalone, scratch: Path) -> None:
    """The two packages go beside the file."""
    tree, files = scratch / "tree", contents(file)
    for name, content in files.items():
        _write(tree / name.lstrip("/"), content)
    (tree / "usr/bin/diag").chmod(0o755)
    fields = {"version": ABOUT["Version"], "summary": ABOUT["Summary"], "description": DESCRIPTION}
    others = "\n".join(name for name in files if not name.startswith((NHC_CHECK, DOCUMENTS)))
    spec = SPEC.format(**fields, nhc_check=NHC_CHECK, documents=DOCUMENTS, files=others)
    _write(scratch / "diag.spec", spec.encode())
    macros = {
        "tree": tree,
        "_topdir": scratch,
        "_rpmdir": file.path.parent,
        "_build_name_fmt": "%%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm",
    }
    defined = [f"--define={name} {value}" for name, value in macros.items()]
    rpmbuild = "rpmbuild", "--quiet", "-bb", f"--target={file.machine}", *defined
    subprocess.run([*rpmbuild, scratch / "diag.spec"], check=True)

    control = CONTROL.format(
        **fields,
        architecture=ARCHITECTURES[file.machine],
        maintainer=os.environ.get("DEBEMAIL", "root@localhost"),
        kilobytes=sum(map(len, files.values())) // 1024,
    )
    _write(tree / "DEBIAN/control", control.encode())
    _write(tree / "DEBIAN/conffiles", f"{NHC_CHECK}\n".encode())
    options = "--root-owner-group", "-Zgzip", "-z1", "--build"
    subprocess.run(["dpkg-deb", *options, tree, file.path.parent], check=True)


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def main(names: list[str]) -> None:
    os.umask(0o022)
    built = [ROOT / f"dist/diag-{machine}" for machine in ARCHITECTURES]
    paths = list(map(Path, names)) or list(filter(Path.exists, built)) or built
    for program in ("dpkg-deb", "rpmbuild"):
        if not shutil.which(program):
            sys.exit(f"Packaging takes {program}.")
    try:
        files = list(map(Standalone.at, paths))
    except DiagError as error:
        sys.exit(f"{error.message} {error.remedy}")
    for file in files:
        with tempfile.TemporaryDirectory() as scratch:
            package(file, Path(scratch))


if __name__ == "__main__":
    main(sys.argv[1:])
