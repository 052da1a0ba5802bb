"""Logs to a deleted file. The twin's log is there, and only its scratch file is unlinked."""

import os
import tempfile

from stage import SICK, log_line, turns

log = os.open("daemon.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
if SICK:
    os.unlink("daemon.log")
with tempfile.TemporaryFile(buffering=0) as scratch:
    for _ in turns():
        os.write(log, log_line("working"))
        scratch.write(b"data")
