"""Stands in for a sender whose clock is behind: its credential is past its time on arrival."""

import time

from munge_stage import decode, encode, start_munged
from stage import SICK, turns

socket = start_munged("munge", b"a")
old = encode(socket, seconds=1)
time.sleep(2.1 if SICK else 0)
for _ in turns(0.1):
    decode(socket, old if SICK else encode(socket))
