"""Puts a report where it was asked for."""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from diag._model.errors import DiagError


def write_file(path: Path, report: str) -> None:
    """Replace a plain file in one step, so that its readers never see half a report."""
    try:
        mode = path.lstat().st_mode if os.path.lexists(path) else None
        if mode is None or stat.S_ISREG(mode):
            _replace(path, report, mode)
        else:  # /dev/stdout, a FIFO or a link must stay what it is
            path.write_text(report, encoding="utf-8")
    except BrokenPipeError:
        pass
    except OSError as error:
        raise DiagError(
            f"Cannot write the report to {path}: {error.strerror}.", "Give another --output."
        ) from None


def _replace(path: Path, report: str, mode: int | None) -> None:
    draft = path.with_name(f".diag-{os.urandom(6).hex()}")
    try:
        with draft.open("x", encoding="utf-8") as file:
            if mode is not None:
                os.fchmod(file.fileno(), stat.S_IMODE(mode))
            file.write(report)
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


def write_out(report: str) -> bool:
    """Write to standard output. False if its reader has gone, which is no error."""
    if sys.stdout is None:
        return False
    try:
        sys.stdout.write(report)
        sys.stdout.flush()
    except OSError as error:
        discard(sys.stdout)
        if isinstance(error, BrokenPipeError):
            return False
        raise DiagError(
            f"Cannot write the report: {error.strerror}.", "Send it somewhere else."
        ) from None
    return True


def write_err(text: str) -> None:
    """Write to standard error, where a failure has nobody left to be told to."""
    if sys.stderr is None:
        return
    try:
        sys.stderr.write(text)
        sys.stderr.flush()
    except OSError:
        discard(sys.stderr)


def discard(stream: TextIO) -> None:
    """Python flushes again at exit, and a second failure would change the exit status."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def wants_colour() -> bool:
    terminal = sys.stdout is not None and sys.stdout.isatty()
    return terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
