"""Finds modules and data by where they are, so that adding one takes no entry in a list."""

import importlib
import pkgutil
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

SCHEDULERS = Path(__file__).parent.parent / "_schedulers"


@cache
def modules_of(name: str) -> tuple[ModuleType, ...]:
    """The module of this name or, for a package, every module below it in order of name."""
    module = importlib.import_module(name)
    if not hasattr(module, "__path__"):
        return (module,)
    below = pkgutil.iter_modules(module.__path__, f"{name}.")
    return tuple(each for found in below for each in modules_of(found.name))


def scheduler_modules(role: str) -> Iterator[ModuleType]:
    """What each scheduler's folder has under this name, such as "readers" or "fleet"."""
    for folder in sorted(SCHEDULERS.iterdir()):
        if (folder / role).is_dir() or (folder / f"{role}.py").is_file():
            yield from modules_of(f"diag._schedulers.{folder.name}.{role}")


@cache
def from_schedulers(role: str, name: str) -> tuple[Any, ...]:
    """The value of the variable `name` in each of the schedulers' modules that has one."""
    return tuple(getattr(each, name) for each in scheduler_modules(role) if hasattr(each, name))


def read_toml(file: Path) -> dict[str, Any]:
    return tomllib.loads(file.read_text(encoding="utf-8-sig"))


def with_schedulers(file: Path) -> dict[str, Any]:
    """A TOML file, with its lists extended by its namesakes in the schedulers' folders."""
    table = read_toml(file)
    for namesake in sorted(SCHEDULERS.glob(f"*/{file.name}")):
        for key, items in read_toml(namesake).items():
            table[key] += items  # a misspelt key raises
    return table
