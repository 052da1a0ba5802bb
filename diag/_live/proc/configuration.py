"""Finds a daemon's configuration as it did itself: by argument, environment or default."""

import hashlib
import os
import posixpath
import re
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import dropwhile, islice
from typing import NamedTuple

from diag._daemons import Profile, profile_named
from diag._live.proc import procfs
from diag._live.proc.files import Whole, matching, whole_files
from diag._live.proc.processes import process_info, strings_of
from diag._live.proc.timeouts import ChildReader, Schedule
from diag._model.records import Record
from diag._model.snapshots import ConfigFile, ProcessInfo, Setting
from diag._model.source import Source
from diag._readers.in_force import MOST_FILES, Files, InForce
from diag._readers.listings.configuration import read_settings
from diag._readers.settings import Syntax, syntaxes

MOST_SETTINGS = 5000  # of one file
_RESOLVER = {"/etc/resolv.conf": "resolv", "/etc/hosts": "hosts", "/etc/nsswitch.conf": "nsswitch"}


class _Parsed(NamedTuple):
    file: Whole
    source: Source
    settings: list[Setting]


def all_settings(pid: int, name: str) -> list[Setting]:
    """Every setting of a daemon and of its resolver, for --redact to learn names from.

    Ask before tracing: a capture reads them last, when the daemon may have died.
    """
    info = process_info(Source(name), pid)
    if info is None:
        return []
    # A command that is yet to start still has diag's arguments before its own.
    own = tuple(dropwhile(lambda word: posixpath.basename(word) != name, info.command))
    info = replace(info, command=own or info.command)
    configuration = Configuration(pid, ChildReader(), most_settings=None)
    records = configuration.records(info, profile_named(name))
    return [record for record in records if isinstance(record, Setting)]


def script_names(pid: int, name: str) -> list[str]:
    """The file names of the site's scripts that a daemon runs."""
    profile = profile_named(name)
    if not profile or not profile.script_settings:
        return list(profile.scripts if profile else ())
    wanted = {setting.lower() for setting in profile.script_settings}
    patterns = [row.value for row in all_settings(pid, name) if row.name.lower() in wanted]
    found = dict(ChildReader().run(partial(matching, pid), patterns))
    return [*profile.scripts, *(posixpath.basename(p) for paths in found.values() for p in paths)]


class Configuration:
    def __init__(
        self, pid: int, reader: ChildReader, most_settings: int | None = MOST_SETTINGS
    ) -> None:
        self._pid, self._reader, self._most_settings = pid, reader, most_settings
        self._in_force = InForce(lambda _: {})
        self._is_due = Schedule()
        self._read: dict[str, list[Whole]] = {}  # by pattern
        self._parsed: dict[str, _Parsed] = {}  # by path
        self._announced: set[str] = set()  # paths whose Source has been sent

    def records(self, info: ProcessInfo, profile: Profile | None) -> Iterator[Record]:
        syntax = syntaxes().get(profile.family) if profile else None
        patterns = self._main_files(info, profile) if profile else []
        if self._is_due():
            # Each fetch forks, so ask at once for all that was included last time.
            expected, self._read = list(self._read)[:MOST_FILES], {}
            self._fetch([*_RESOLVER, *patterns, *expected])
        resolver = [path for path in _RESOLVER if self._files_at(syntaxes()[_RESOLVER[path]], path)]
        self._in_force = (syntax.in_force if syntax else InForce)(partial(self._files_at, syntax))
        for pattern in patterns:
            self._in_force.load(pattern)
        if profile and profile.fetched_config and not self._in_force.paths:
            self._in_force.load(profile.fetched_config)
        for path in (*resolver, *self._in_force.paths):
            file, source, settings = self._parsed[path]
            if path not in self._announced:
                self._announced.add(path)
                yield source
            yield from settings
            if path not in resolver:
                yield _as_a_whole(file, source, info)

    @property
    def in_force(self) -> InForce:
        """The settings that were last read."""
        return self._in_force

    def logs(self, profile: Profile) -> list[str]:
        """Where the settings that were last read put the daemon's logs, if they say."""
        syntax = syntaxes().get(profile.family)
        if configured := self._in_force.value(profile.log_setting):
            host = os.uname().nodename.partition(".")[0]
            return [re.sub(syntax.host_mark, lambda _: host, configured) if syntax else configured]
        folder = self._in_force.value(syntax.log_folder) if syntax else None
        return [f"{folder}/{posixpath.basename(log)}" for log in profile.logs] if folder else []

    def _main_files(self, info: ProcessInfo, profile: Profile) -> list[str]:
        if argument_of(info.command, profile.fetch_option):
            return [profile.fetched_config]
        chosen = chosen_file(self._pid, info.command, profile)
        folder = procfs.link(f"{self._pid}/cwd") or "/"
        return [posixpath.join(folder, chosen)] if chosen else list(profile.config)

    def _fetch(self, patterns: list[str]) -> None:
        new = [pattern for pattern in dict.fromkeys(patterns) if pattern not in self._read]
        self._read.update({pattern: [] for pattern in new})
        self._read.update(self._reader.run(partial(whole_files, self._pid), new))

    def _files_at(self, syntax: Syntax | None, pattern: str) -> Files:
        self._fetch([pattern])
        return {file.path: self._settings(file, syntax) for file in self._read[pattern]}

    def _settings(self, file: Whole, syntax: Syntax | None) -> list[Setting]:
        earlier = self._parsed.get(file.path)
        if earlier and earlier.file == file:
            return earlier.settings
        source = earlier.source if earlier else Source(file.path, kinds=["configuration"])
        lines = file.data.decode("utf-8-sig", "replace").split("\n")
        source.lines = sum(bool(line.strip()) for line in lines)
        rows = read_settings(source, lines, syntax) if syntax else ()
        self._parsed[file.path] = _Parsed(file, source, list(islice(rows, self._most_settings)))
        return self._parsed[file.path].settings


def _as_a_whole(file: Whole, source: Source, info: ProcessInfo) -> ConfigFile:
    changed = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(file.modified))
    return ConfigFile(
        source=source,
        line=1,
        text=f"{file.path} was last changed at {changed}",
        path=file.path,
        digest=hashlib.sha256(file.data).hexdigest(),
        modified=file.modified,
        loaded=info.started,
    )


def chosen_file(pid: int, command: tuple[str, ...], profile: Profile) -> str | None:
    """The configuration that a daemon's arguments name, or else its environment."""
    chosen = argument_of(command, profile.config_option)
    if not chosen and profile.config_variable:
        return argument_of(strings_of(pid, "environ"), f"{profile.config_variable}=")
    return chosen


def argument_of(words: tuple[str, ...], option: str) -> str | None:
    """What follows an option, in the same word or in the next."""
    for word, following in zip(words, (*words[1:], None), strict=False) if option else ():
        if word.startswith(option):
            return word.removeprefix(option).lstrip("=") or (None if "=" in word else following)
    return None
