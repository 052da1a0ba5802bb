"""Saves the calls around each fault into a folder, within a limit on disk use."""

import os
import re
import stat
import time
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

from diag._model.errors import DiagError
from diag._model.records import Record
from diag._saved import CaptureFile
from diag._watch.alarms import Change

_OURS = re.compile(r"\d{8}T\d{6}Z-[a-z0-9-]+(?:\.\d+)?\.diag")


class Recorder:
    def __init__(
        self,
        folder: Path,
        limit: int,
        warn: Callable[[str], None],
        redact: Callable[[Iterable[Record]], Iterable[Record]] = iter,
    ) -> None:
        self._folder, self._limit, self._warn, self._redact = folder, limit, warn, redact
        remedy = "Give another --save-dir."
        if folder.is_symlink():
            raise DiagError(f"Will not save through the symbolic link {folder}.", remedy)
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise DiagError(f"Cannot save in {folder}: {error.strerror}.", remedy) from None
        if not os.access(folder, os.W_OK | os.X_OK):
            raise DiagError(f"Cannot save in {folder}: it is not writable.", remedy)

    def save(self, records: Iterable[Record], change: Change) -> Path | None:
        path = self._unused_path(change)
        with closing(CaptureFile(path, lambda size: self._make_room(size, path))) as file:
            for record in self._redact(records):
                file.add(record)
            file.end()
        if file.failure:
            self._warn(file.failure)
        return path if os.path.lexists(path) else None

    def _unused_path(self, change: Change) -> Path:
        moment = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(change.time))
        stem = f"{moment}-{change.new_causes[0].id}"
        paths = (self._folder / f"{stem}{f'.{n}' if n else ''}.diag" for n in count())
        return next(path for path in paths if not os.path.lexists(path))

    def _make_room(self, size: int, writing: Path) -> bool:
        """Delete the oldest captures until `size` more bytes fit."""
        sizes = self._sizes()
        excess = sum(sizes.values()) + size - self._limit
        for path in sorted(sizes.keys() - {writing}):
            if excess <= 0:
                break
            with suppress(OSError):
                path.unlink()
                excess -= sizes[path]
        return excess <= 0

    def _sizes(self) -> dict[Path, int]:
        sizes = {}
        for path in self._folder.glob("*.diag"):
            with suppress(OSError):
                if _OURS.fullmatch(path.name) and stat.S_ISREG((found := path.lstat()).st_mode):
                    sizes[path] = found.st_size
        return sizes
