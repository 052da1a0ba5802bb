"""Finds the modules of a package, so that adding one takes no entry in a list."""

import importlib
import pkgutil
from collections.abc import Iterator
from types import ModuleType


def modules_of(package: str) -> Iterator[ModuleType]:
    """Import and yield every plain module at or below `package`, in order of name."""
    path = importlib.import_module(package).__path__
    for found in pkgutil.walk_packages(path, f"{package}."):
        if not found.ispkg:
            yield importlib.import_module(found.name)
