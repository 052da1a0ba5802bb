"""Lays out what the standalone file unpacks: of all the parts, only what diag can use."""

import compileall
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from py_compile import PycInvalidationMode

from elftools.elf.elffile import ELFFile

from scripts import probes
from scripts.pip_install import install
from scripts.standalone.parts import GLIBC, PREFIX, PYTHON, Part, fetch

NOTICES = "NOTICES"
UNUSED = re.compile(
    r"(__pycache__|site-packages|config-|test/|idlelib|tkinter|turtle|ensurepip|venv|lib2to3"
    r"|distutils|pydoc_data|unittest|sqlite3|curses|dbm|xmlrpc"
    r"|lib-dynload/(_?xx|_test|_ctypes_test|_tkinter|_sqlite|_curses|_g?dbm|_crypt|_uuid"
    r"|readline|nis|ossaudiodev|audioop))"
)
OF_GLIBC = re.compile(r"ld-linux|lib(c|m|dl|rt|util|pthread)\.so")
NEWER_GLIBC = {("aarch64", "strace"): "2.28"}


def lay_out(tree: Path, machine: str, scratch: Path) -> None:
    parts = fetch(machine, scratch)
    library = tree / "lib" / PYTHON
    wheels = f"--platform=manylinux2014_{machine}", "--only-binary=:all:"
    not_needed = shutil.ignore_patterns("bin", "etc", "share", "direct_url.json")
    shutil.copytree(install(scratch, *wheels), library / "site-packages", ignore=not_needed)
    probes.compile_all(library / "site-packages/diag/_probes/compiled")
    used = _copy_from(parts, tree)
    for file in _binaries(tree):
        _check_glibc(file, NEWER_GLIBC.get((machine, file.name), GLIBC))
        if machine == platform.machine():  # strip knows no other
            subprocess.run(["strip", "--strip-debug", file], check=True)
    # Unpacking gives the files new times, so the bytecode is not to be compared with them.
    mode = PycInvalidationMode.UNCHECKED_HASH
    compileall.compile_dir(library, ddir=f"{PREFIX}/lib/{PYTHON}", quiet=1, invalidation_mode=mode)
    notices = *_notices(used, library / "site-packages"), *_general_public_licence(parts)
    (tree / NOTICES).write_text("\n".join(notices))


def _copy_from(parts: list[Part], tree: Path) -> list[Part]:
    """The parts from which it took something."""
    owners = {file: part for part in parts for file in part.files}
    by_name = {file.name: file for file in owners if file.parent.name != "doc" and file.is_file()}
    used = {}

    def copy(file: Path, place: str | Path) -> None:
        (tree / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, tree / place)
        used[owners[file].name] = owners[file]

    python = by_name[PYTHON]
    copy(python, "bin/python3")
    copy(by_name["strace"], "diag-bin/strace")
    copy(by_name["libdw.so.1"], "lib/libdw.so.1")
    library = python.parent.parent / "lib" / PYTHON
    for file in (file for file in owners if file.is_relative_to(library) and file.is_file()):
        if not UNUSED.match(str(file.relative_to(library))):
            copy(file, Path("lib", PYTHON, file.relative_to(library)))
    # Python's own search path has lib/, and so it serves every library that Python loads.
    while missing := {name for name in _needed(tree) if not (tree / "lib" / name).exists()}:
        for name in missing:
            copy(by_name[name], f"lib/{name}")
    return list(used.values())


def _binaries(tree: Path) -> list[Path]:
    return [*tree.glob("*bin/*"), *tree.glob("lib/*.so.*"), *tree.rglob("*.so")]


def _needed(tree: Path) -> Iterator[str]:
    for file in _binaries(tree):
        with file.open("rb") as stream:
            tags = ELFFile(stream).get_section_by_name(".dynamic").iter_tags("DT_NEEDED")
            yield from (tag.needed for tag in tags if not OF_GLIBC.match(tag.needed))


def _check_glibc(file: Path, newest: str) -> None:
    with file.open("rb") as stream:
        section = ELFFile(stream).get_section_by_name(".gnu.version_r")
        names = [
            each.name for _, needs in (section.iter_versions() if section else ()) for each in needs
        ]
    for minor in re.findall(r"GLIBC_2\.(\d+)", " ".join(names)):
        if int(minor) > int(newest.partition(".")[2]):
            sys.exit(f"{file.name} needs glibc 2.{minor}, which is newer than {newest}.")


def _notices(parts: list[Part], packages: Path) -> Iterator[str]:
    wheels = [
        Part(info.stem, [], sorted(filter(_is_licence, info.rglob("*"))))
        for info in sorted(packages.glob("*.dist-info"))
    ]
    yield (
        "diag's standalone file holds the software below. Each distribution publishes the source\n"
        "of its builds. The programs and libraries are separate files, which you may replace.\n"
    )
    yield from (f"- {part.name}" for part in (*wheels, *parts))
    for part in (*wheels, *parts):
        if not part.licences:
            sys.exit(f"{part.name} came without its licence.")
        yield f"\n==== {part.name}\n"
        yield from (file.read_text(errors="replace") for file in part.licences)


def _general_public_licence(parts: list[Part]) -> tuple[str, str]:
    """libdw's licence builds on this text, which its package leaves out and others have."""
    texts = (file.read_text(errors="replace") for part in parts for file in part.licences)
    text = next(
        each for each in texts if re.match(r"\s*GNU GENERAL PUBLIC LICENSE\s+Version 3", each)
    )
    return "\n==== The licence that the LGPL, version 3, refers to\n", text


def _is_licence(file: Path) -> bool:
    return file.is_file() and bool(re.match("LICEN[CS]E|COPYING|NOTICE", file.name))
