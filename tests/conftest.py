import os
import signal
import tempfile
from pathlib import Path

import pytest

import diag
from tests.support import NOBODY, require_root, write_files

# Background jobs ignore SIGINT and nohup ignores SIGHUP; what the tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture
def analyze(tmp_path):
    """Diagnose texts together: `analyze(trace, log)`, or `analyze({"name": text})`."""

    def run(*texts):
        folder = Path(tempfile.mkdtemp(dir=tmp_path))
        for number, text in enumerate(texts):
            write_files(folder, text if isinstance(text, dict) else {f"input{number}": text})
        diagnosis = diag.analyze(folder)
        assert not [note for note in diagnosis.notes if "bug in diag" in note]
        return diagnosis

    return run


@pytest.fixture(params=["open", "link", "open parent", "owner", "parent's owner"])
def unsafe_folder(request, tmp_path):
    """An empty folder that another user could change or replace."""
    flaw, parent = request.param, tmp_path / "parent"
    folder = parent / "folder"
    parent.mkdir(mode=0o755)
    folder.mkdir(mode=0o700)
    if flaw == "link":
        folder = parent / "link"
        folder.symlink_to("folder")
    elif "owner" in flaw:
        require_root()
        os.chown(parent if "parent" in flaw else folder, NOBODY, NOBODY)
    else:
        (parent if "parent" in flaw else folder).chmod(0o777)
    return folder
