"""diag tells a cluster administrator why a daemon is sick.

The names here are the whole Python interface; modules that begin with an underscore are private.
"""

import os
from collections.abc import Iterable

from diag._model.diagnosis import (
    CallCount,
    Capture,
    Confidence,
    Configuration,
    Cycle,
    Diagnosis,
    Evidence,
    Finding,
    Input,
    StackFrame,
    Subject,
    TimeSpent,
    Verdict,
)
from diag._model.errors import DiagError

__all__ = [
    "CallCount",
    "Capture",
    "Confidence",
    "Configuration",
    "Cycle",
    "DiagError",
    "Diagnosis",
    "Evidence",
    "Finding",
    "Input",
    "StackFrame",
    "Subject",
    "TimeSpent",
    "Verdict",
    "analyze",
]

_Path = str | os.PathLike[str]


def analyze(paths: _Path | Iterable[_Path]) -> Diagnosis:
    """Diagnose files and folders together. Raises DiagError if nothing in them can be used."""
    from diag._diagnose import diagnose
    from diag._readers import read_paths

    return diagnose(read_paths([paths] if isinstance(paths, str | os.PathLike) else paths))
