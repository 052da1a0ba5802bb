"""What the single file runs first. shiv unpacks the file and imports from there, so this chooses
a folder that nobody else can change. It must parse under any Python that a node may have."""

import json
import os
import platform
import pwd
import shutil
import stat
import sys
from pathlib import Path

ROOM_NEEDED = 100 << 20
CANNOT_WORK = 2


def this_platform() -> str:
    return "Python {}.{} on {}".format(*sys.version_info[:2], platform.machine())


def candidates() -> "list[Path]":
    """Where to unpack. The disk that is full may be the fault, so there are several."""
    if os.environ.get("SHIV_ROOT"):
        return [Path(os.environ["SHIV_ROOT"])]
    uid = os.geteuid()
    shared = [Path(parent, f"diag-unpacked-{uid}") for parent in ("/var/tmp", "/tmp", "/dev/shm")]
    try:
        # Not $HOME, which under sudo can be another user's.
        return [Path(pwd.getpwuid(uid).pw_dir, ".diag-unpacked"), *shared]
    except KeyError:
        return shared


def others_cannot_replace_entries(folder: Path) -> bool:
    status = folder.lstat()
    shared = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH) and not status.st_mode & stat.S_ISVTX
    return stat.S_ISDIR(status.st_mode) and status.st_uid in (0, os.geteuid()) and not shared


def make_private(folder: Path) -> bool:
    if not all(map(others_cannot_replace_entries, reversed(folder.parents))):
        return False
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    closed = not status.st_mode & (stat.S_IRWXG | stat.S_IRWXO)
    return stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid() and closed


def can_run_from(folder: Path, unpacked_name: str) -> bool:
    if os.statvfs(folder).f_flag & os.ST_NOEXEC:  # compiled modules would not load
        return False
    if (folder / unpacked_name).exists():
        return True
    return os.access(folder, os.W_OK) and shutil.disk_usage(folder).free >= ROOM_NEEDED


def choose_folder(unpacked_name: str) -> "Path | None":
    for candidate in candidates():
        try:
            folder = candidate.parent.resolve() / candidate.name
            if make_private(folder) and can_run_from(folder, unpacked_name):
                return folder
        except OSError:
            continue
    return None


def packed(name: str) -> str:
    return __spec__.loader.get_data(str(Path(__file__).with_name(name))).decode()


def give_up(message: str) -> None:
    print(f"diag: {message}", file=sys.stderr)
    sys.exit(CANNOT_WORK)


def main() -> None:
    built_for = packed("platform.txt")
    if built_for != this_platform():
        give_up(f"This file is for {built_for}, not {this_platform()}. Build one for this host.")

    build = json.loads(packed("environment.json"))["build_id"]
    folder = choose_folder(f"{Path(sys.argv[0]).resolve().name}_{build}")
    if folder is None:
        give_up(
            f"Cannot unpack to {', '.join(map(str, candidates()))}. Set SHIV_ROOT to a folder of "
            f"mode 700 that no other user can replace, with {ROOM_NEEDED >> 20} MB free, on a "
            "file system that allows programs."
        )
    for name in [name for name in os.environ if name.startswith("SHIV_")]:
        del os.environ[name]  # they can name other code to run
    os.environ["SHIV_ROOT"] = str(folder)

    from _bootstrap import bootstrap

    try:
        bootstrap()
    except OSError as error:  # Python's own status of 1 would read as "problem"
        give_up(f"Cannot unpack to {folder}: {error}. Set SHIV_ROOT to another folder.")
