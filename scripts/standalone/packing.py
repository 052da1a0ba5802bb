"""Makes one executable file of a tree, and reads a file back out of one."""

import hashlib
import io
import sys
import tarfile
from pathlib import Path

from diag._fleet.pushing import FOLDERS, Standalone

LARGEST = 30_000_000
SPARE_KILOBYTES = 20 << 10  # so that unpacking does not fill a disk
BLOCK = 4096
OPENING = """\
#!/bin/sh
# diag, with Python and all else that it needs, in a tar.gz that follows this script.
about_this_build() {{
    machine={} kilobytes={} archive_at={:<8} build={}
}}

"""


def pack(tree: Path, machine: str, output: Path) -> None:
    # header.sh looks for these two empty files.
    (tree / "whole").touch()
    (tree / "program").touch(0o755)
    files = sorted(filter(Path.is_file, tree.rglob("*")), key=lambda f: (f.name != "whole", f))
    digest = hashlib.sha256()
    for file in files:
        digest.update(bytes(file.relative_to(tree)) + file.read_bytes())
    build = f"diag-{machine}-{digest.hexdigest()[:16]}"
    blocks = sum(each.stat().st_size // BLOCK + 1 for each in tree.rglob("*"))
    kilobytes = blocks * BLOCK // 1024 + SPARE_KILOBYTES
    script = f"{FOLDERS.read_text()}\n{Path(__file__).with_name('header.sh').read_text()}"
    archive_at = len(OPENING.format(machine, kilobytes, 0, build) + script) + 1
    header = OPENING.format(machine, kilobytes, archive_at, build) + script
    content = header.encode("ascii") + _archive(tree, files, build)
    if len(content) > LARGEST:
        sys.exit(f"{output} would have {len(content):,} bytes, which is over {LARGEST:,}.")
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_bytes(content)
    output.chmod(0o755)


def _archive(tree: Path, files: list[Path], top: str) -> bytes:
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz", format=tarfile.GNU_FORMAT) as archive:
        for file in files:
            entry, status = tarfile.TarInfo(f"{top}/{file.relative_to(tree)}"), file.stat()
            entry.size, entry.mode = status.st_size, 0o700 if status.st_mode & 0o100 else 0o600
            archive.addfile(entry, io.BytesIO(file.read_bytes()))
    return content.getvalue()


def read_packed(file: Standalone, name: str) -> bytes:
    """One of the files at the top of its tree."""
    content = io.BytesIO(file.path.read_bytes()[file.archive_at - 1 :])
    with tarfile.open(fileobj=content) as archive:
        entry = next(each for each in archive if each.name.partition("/")[2] == name)
        return archive.extractfile(entry).read()
