"""An earlier commit's code, to measure side by side with this checkout's."""

import compileall
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RELEASE = "2ba8021"


@contextmanager
def checked_out(commit: str = RELEASE) -> Iterator[Path]:
    """The folder in which `python -m diag` runs it. Both have their bytecode."""
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        for checkout in (Path(folder), ROOT):
            compileall.compile_dir(checkout / "diag", quiet=1)
        yield Path(folder)
