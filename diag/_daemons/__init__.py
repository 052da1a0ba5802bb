"""What is known of each scheduler's daemons. The knowledge itself is data, in profiles/."""

import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from diag._model.logs import LogLine

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


@dataclass(frozen=True)
class Advice:
    """Sentences and commands for one cause. {pid}, {path} and the like are filled in."""

    details: tuple[str, ...] = ()
    confirm: tuple[str, ...] = ()
    fix: tuple[str, ...] = ()


@dataclass(frozen=True)
class Profile:
    name: str
    programs: tuple[str, ...] = ()  # other programs that are part of the daemon
    ports: tuple[int, ...] = ()
    paths: tuple[str, ...] = ()  # parts of the names of files that only it writes
    messages: tuple[tuple[str, str], ...] = ()  # kind of fact, and pattern
    advice: Mapping[str, Advice] = field(default_factory=dict)


@cache
def profiles() -> tuple[Profile, ...]:
    files = sorted((Path(__file__).parent / "profiles").glob("*.toml"))
    return tuple(_load(file) for file in files)


def _load(file: Path) -> Profile:
    data = tomllib.loads(file.read_text(encoding="utf-8"))
    return Profile(
        name=data["name"],
        programs=tuple(data.get("programs", ())),
        ports=tuple(data.get("ports", ())),
        paths=tuple(data.get("paths", ())),
        messages=tuple((row["fact"], row["pattern"]) for row in data.get("messages", ())),
        advice={
            cause: Advice(**{key: tuple(lines) for key, lines in advice.items()})
            for cause, advice in data.get("advice", {}).items()
        },
    )


def profile_named(name: str | None) -> Profile | None:
    """The profile for a process name, which lsof cuts to 9 characters and the kernel to 15."""
    if not name:
        return None
    name = name.lower()
    exact = [profile for profile in profiles() if profile.name == name]
    cut = [p for p in profiles() if len(name) in (9, 15) and p.name.startswith(name)]
    return next(iter(exact or cut), None)


def advice_for(daemon: str | None, cause: str) -> Advice:
    profile = profile_named(daemon)
    return profile.advice.get(cause, Advice()) if profile else Advice()


def recognise(line: LogLine) -> Iterator[tuple[str, dict[str, str]]]:
    """The facts that a log line states, each with its named fields."""
    for profile in profiles():
        for kind, pattern in profile.messages:
            if found := re.search(pattern, line.message):
                yield kind, {name: value for name, value in found.groupdict().items() if value}
