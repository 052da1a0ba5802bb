"""Each takes any bytes, and may refuse them only with a DiagError."""

import io
import sys
from contextlib import suppress
from unittest.mock import patch

import diag
from diag._readers import read_paths
from diag._report import Format, render
from tests.fuzzing.runs import runs  # noqa: F401

SAVED_HEADER = b'{"format": "diag-capture", "version": 1}\n'


def text(content):
    """Every reader, the whole diagnosis and the plain reports. None for a refusal."""
    with suppress(diag.DiagError):
        return diagnosed(content)
    return None


def diagnosed(content):
    """The diagnosis, once it has been rendered. A refusal is raised."""
    with _piped(content):
        diagnosis = diag.analyze("-")
    assert not [note for note in diagnosis.notes if "bug in diag" in note], diagnosis.notes
    render(diagnosis, Format.TEXT).encode()
    render(diagnosis, Format.JSON).encode()
    return diagnosis


def readers(content):
    """The readers alone, which is many times quicker."""
    with suppress(diag.DiagError), _piped(content):
        list(read_paths(["-"]))


def _piped(content):
    return patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))


def saved(content):
    """The records of a saved capture."""
    return text(SAVED_HEADER + content)
