"""Saved captures: records to a file and back. docs/saved-captures.md describes the format."""

from diag._saved.reader import is_saved, read_saved
from diag._saved.writer import CaptureFile, saving

__all__ = ["CaptureFile", "is_saved", "read_saved", "saving"]
