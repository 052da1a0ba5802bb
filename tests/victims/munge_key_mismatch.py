"""Has one munged check what another, with a different key, has made."""

from munge_stage import decode, encode, start_munged
from stage import SICK, turns

sender = start_munged("sender", b"a")
receiver = start_munged("receiver", b"b" if SICK else b"a")
for _ in turns(0.1):
    decode(receiver, encode(sender))
