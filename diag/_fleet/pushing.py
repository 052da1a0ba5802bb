"""Brings the standalone file to nodes that have no diag, for one command."""

import hashlib
import os
import re
import secrets
import shlex
import sys
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from diag._fleet.ssh import Reply, Request
from diag._live.programs import is_trusted
from diag._model.errors import CANNOT_WORK, DiagError

FOLDERS = Path(__file__).with_name("folders.sh")
_CHECKOUTS_BUILDS = Path(__file__).parents[2] / "dist"
_WHERE_FROM = "scripts/build-standalone makes diag-x86_64 and diag-aarch64."
_ABOUT = re.compile(rb"\n +machine=(\w+) kilobytes=(\d+) archive_at=(\d+) ")
_MACHINE = re.compile(rb"\bLinux (\w+)\s*$", re.MULTILINE)


@dataclass(frozen=True)
class Standalone:
    path: Path
    machine: str
    kilobytes: int  # that unpacking it takes
    archive_at: int

    @classmethod
    def at(cls, path: Path) -> "Standalone":
        try:
            with path.open("rb") as file:
                about = _ABOUT.search(file.read(512))
        except OSError as error:
            raise DiagError(f"Cannot read {path}: {error.strerror}.", _WHERE_FROM) from None
        if not about:
            raise DiagError(f"{path} is not diag's standalone file.", _WHERE_FROM)
        return cls(path.absolute(), about[1].decode(), int(about[2]), int(about[3]))

    @cached_property
    def receiver(self) -> list[str]:
        """The command that takes this file on its input, and runs it with any further words."""
        content, script = self.path.read_bytes(), FOLDERS.with_name("push.sh").read_text()
        lines = map(str.strip, (FOLDERS.read_text() + script).splitlines())
        # As one line, since a login shell such as tcsh takes no more.
        line = "\\n".join(each.replace("\\", "\\\\") for each in lines if each[:1] != "#")
        room = self.kilobytes + len(content) // 1024
        about = secrets.token_hex(4), hashlib.sha256(content).hexdigest(), str(room)
        return ["/bin/sh", "-c", 'eval "$(printf %b "$1")"', "diag", f"shift\\n{line}", *about]


class Push:
    """For each machine it takes the first file: of those named, this one, and those beside it."""

    def __init__(self, named: Sequence[Path] = ()) -> None:
        self._files: dict[str, Standalone] = {}
        for file in (*map(Standalone.at, named), *_at_hand()):
            self._files.setdefault(file.machine, file)
        if not self._files:
            raise DiagError(
                "--push needs the standalone file, and this diag is not one.",
                f"Run that file instead, or name it with --push-file. {_WHERE_FROM}",
            )

    def run(
        self, sudo: Sequence[str], arguments: Sequence[str]
    ) -> Generator[Request, Reply, Reply]:
        """The requests for one node. It returns the reply that stands for diag's."""
        reply = yield Request("uname -sm")
        if reply.status != 0 or not (machine := _MACHINE.search(reply.stdout)):
            return reply
        if not (file := self._files.get(machine[1].decode())):
            said = b"diag: There is no diag-%s to push; name it with --push-file." % machine[1]
            return Reply(reply.node, status=CANNOT_WORK, stderr=bytearray(said))
        return (yield Request(shlex.join([*sudo, *file.receiver, *arguments]), file.path))


def _at_hand() -> Iterator[Standalone]:
    folder = _CHECKOUTS_BUILDS
    if own := sys._xoptions.get("diag_file"):  # the standalone file's header sets it
        yield Standalone.at(Path(own))
        folder = Path(own).resolve().parent
    for path in sorted(map(Path, map(os.path.realpath, folder.glob("diag-*")))):
        with suppress(DiagError, OSError):
            if path.is_file() and is_trusted(path):  # it will run as root on every node
                yield Standalone.at(path)
