"""A running process as /proc shows it. Reads only, and never waits for long."""

from diag._live.proc.inspector import Inspector
from diag._live.proc.neighbours import listeners
from diag._live.proc.open_files import descriptors
from diag._live.proc.processes import process_info
from diag._live.proc.tasks import threads

__all__ = ["Inspector", "descriptors", "listeners", "process_info", "threads"]
