"""Each takes any bytes, and may refuse them only with a DiagError."""

import io
import sys
from unittest.mock import patch

import diag
from diag._report import Format, render

SAVED_HEADER = b'{"format": "diag-capture", "version": 1}\n'


def text(content):
    """Every reader, the whole diagnosis and the plain reports."""
    try:
        with patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(content))):
            diagnosis = diag.analyze("-")
    except diag.DiagError:
        return None
    assert not [note for note in diagnosis.notes if "bug in diag" in note], diagnosis.notes
    render(diagnosis, Format.TEXT).encode()
    render(diagnosis, Format.JSON).encode()
    return diagnosis


def saved(content):
    """The records of a saved capture."""
    return text(SAVED_HEADER + content)
