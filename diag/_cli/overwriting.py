"""Keeps --output and --save off each other, and off the files that diag is to diagnose."""

import os
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from diag._model.errors import DiagError


def check_files(
    output: Path | None, save: Path | None, is_needed: Callable[[Path], bool], why: str
) -> None:
    """Refuse one file for both options, and for either a file that `is_needed`."""
    _check_distinct(output, save)
    for option, path in (("--output", output), ("--save", save)):
        if path and os.path.isfile(path) and is_needed(path):
            raise DiagError(f"Will not overwrite {path}, {why}.", f"Give {option} another file.")


def is_named(path: Path, names: Iterable[str]) -> bool:
    """Whether it is among the names. They are only compared, as they may be on a dead mount."""
    spellings = {os.path.realpath(path), os.path.abspath(path)}
    return not spellings.isdisjoint(map(os.path.abspath, names))


def check_not_in_use(output: Path | None, save: Path | None, *pids: int) -> None:
    """Refuse a file that one has open: it would go on writing a log that nobody can read."""
    from diag._live.proc import procfs

    def is_held(pid: int, path: Path) -> bool:
        return is_named(path, [procfs.executable(pid), *(to for _, to in procfs.fd_links(pid))])

    _check_distinct(output, save)
    for pid in pids:
        check_files(output, save, partial(is_held, pid), f"which process {pid} has open")


def _check_distinct(output: Path | None, save: Path | None) -> None:
    if output and save and _is_same(output, save):
        raise DiagError(f"--output and --save are both {output}.", "Give each a file of its own.")


def _is_same(one: Path, other: Path) -> bool:
    if os.path.exists(one) and os.path.exists(other):
        return os.path.samefile(one, other)
    return os.path.realpath(one) == os.path.realpath(other)
