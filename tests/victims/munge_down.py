"""Asks for credentials from a munged that was never started."""

from pathlib import Path

from munge_stage import encode, start_munged
from stage import SICK, turns

socket = Path("/run/munge/munge.socket.2") if SICK else start_munged("munge", b"a")
for _ in turns(0.1):
    encode(socket)
