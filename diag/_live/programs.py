"""Finds the system's programs that diag runs, often as root."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def trusted_program(name: str, other_folders: Iterable[str] = ()) -> str | None:
    """Its path: the first in PATH, or in those folders, that no other user could have put there."""
    for folder in (*os.get_exec_path(), *other_folders):
        path = Path(folder, name)
        with suppress(OSError):
            if path.is_absolute() and os.access(path, os.X_OK) and is_trusted(path.resolve()):
                return str(path.resolve())
    return None


def is_trusted(path: Path) -> bool:
    """Whether no other user can change what is at a resolved path. Raises OSError."""
    for part in (path, *path.parents):
        status = part.stat()
        protected = status.st_mode & stat.S_ISVTX and part != path.parent
        shared = status.st_mode & stat.S_IWOTH or (status.st_gid and status.st_mode & stat.S_IWGRP)
        if status.st_uid not in (0, os.geteuid()) or (shared and not protected):
            return False
    return True
