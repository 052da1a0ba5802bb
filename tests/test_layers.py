"""Imports go one way, and only a scheduler's own folder knows of it."""

import ast
import re

from diag._daemons import family_of, profiles
from tests.support import ROOT

MANUAL = (ROOT / "docs/architecture.md").read_text()
LAYERS = re.findall(r"^\| `(_\w+)` \|", MANUAL, re.MULTILINE)
# What a scheduler's folder may hold, and the package that each is a part of.
ROLES = {
    "names": "_redaction",
    "readers": "_readers",
    "protocol": "_state",
    "trackers": "_state",
    "causes": "_causes",
    "fleet": "_fleet",
    "check": "_check",
}
SOURCES = [path.relative_to(ROOT / "diag") for path in sorted(ROOT.glob("diag/_*/**/*.py"))]


def place_of(parts):
    """The scheduler (None for generic code) and the position among the layers of a module."""
    if parts[0] != "_schedulers":
        return None, LAYERS.index(parts[0])
    return parts[1], LAYERS.index(ROLES[parts[2].removesuffix(".py")])


def imports_of(path):
    for node in ast.walk(ast.parse((ROOT / "diag" / path).read_text())):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("diag._"):
            yield node.module


def test_the_manual_lists_every_package():
    packages = {file.parent.name for file in ROOT.glob("diag/*/__init__.py")}
    assert packages == set(LAYERS)


def test_no_module_imports_a_later_stage_or_another_scheduler():
    offences = []
    for path in SOURCES:
        for module in imports_of(path):
            owner, stage = place_of(path.parts)
            other, needed = place_of(module.split(".")[1:])
            if needed > stage or other not in (None, owner):
                offences.append((str(path), module))
    assert offences == []


def test_no_generic_package_names_a_scheduler():
    daemons = [profile for profile in profiles() if profile.family]
    families = [family_of(profile.name) for profile in daemons]
    words = {"condor", "torque", "dagman", *(each.name for each in (*daemons, *families))}
    words |= {client for family in families for client in family.clients}
    naming = re.compile(rf"(?<![a-z])(?:{'|'.join(map(re.escape, words))})", re.IGNORECASE)
    offences = [
        (str(path.relative_to(ROOT)), found[0])
        for path in (ROOT / "diag").rglob("*")
        if path.is_file() and not {"_schedulers", "__pycache__"}.intersection(path.parts)
        if (found := naming.search(path.read_text()))
    ]
    assert offences == []
