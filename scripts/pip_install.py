"""Installs diag and its libraries into a folder."""

import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def install(scratch: Path, *options: str) -> Path:
    """The folder, which is in `scratch`. The options go to pip."""
    # From a copy: setuptools would reuse a checkout's build/ folder, deleted modules and all.
    source, packages = scratch / "source", scratch / "packages"
    shutil.copytree(ROOT / "diag", source / "diag", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, *options, "--no-compile", "--target", packages, source], check=True)
    return packages
