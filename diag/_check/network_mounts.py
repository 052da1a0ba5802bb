"""Asks each of this host's network file systems whether it still answers."""

import errno
import os
import time
from collections.abc import Iterator

from diag._live.proc.mounts import Mounted, mounted
from diag._live.proc.timeouts import ChildReader, Collector
from diag._model.events import Remark
from diag._model.records import Record
from diag._model.source import Source
from diag._rules.mounts import is_remote

TIMEOUT = 5  # seconds
MOST_MOUNTS = 32
_FAILURES = (errno.ESTALE, errno.ENOTCONN, errno.EIO, errno.ETIMEDOUT, errno.EHOSTDOWN)


def network_mounts(source: Source) -> Iterator[Record]:
    """A row for each one that fails. All are asked at once, each from a child of its own."""
    on_top = {each.path: each for each in mounted("self")}.values()
    rows = [row for each in on_top if _is_the_sites(each) and is_remote(row := each.as_row(source))]
    asked = [(row, Collector(_state_of(row.path))) for row in rows[:MOST_MOUNTS]]
    untried = len(rows[MOST_MOUNTS:])
    for row, answer in asked:
        states = answer.result(TIMEOUT + 1, if_late=["silent"])
        untried += not states
        if states and (state := states[0]):
            is_silent = state == "silent"
            words = f"no answer in {TIMEOUT} s" if is_silent else os.strerror(getattr(errno, state))
            row.state, row.text, row.time = state, f"{row.text}: {words}", time.time()
            yield row
    if untried:
        yield Remark(f"{untried:,} of the {len(rows):,} network file systems were not tried.")


def _state_of(path: str) -> Iterator[str | None]:
    """Its error, "silent", or None if it is well. Nothing if no child could be started."""
    reader = ChildReader(TIMEOUT)
    yield from (error for _, error in reader.run(_error_of, [path]))
    if reader.unanswered:
        yield "silent"


def _is_the_sites(mount: Mounted) -> bool:
    """False for a trigger, which asking would mount, and for a user's own file system."""
    options = mount.options.split(",")
    is_a_users = any(o.startswith("user_id=") and o != "user_id=0" for o in options)
    return mount.type not in ("autofs", "fusectl", "nfsd") and not is_a_users


def _error_of(path: str) -> str | None:
    for ask in (os.statvfs, os.stat):
        try:
            ask(path)
        except OSError as error:
            if error.errno in _FAILURES:
                return errno.errorcode[error.errno]
    return None
