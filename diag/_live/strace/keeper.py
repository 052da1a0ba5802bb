"""A program that runs strace and keeps it from ever waiting, since its targets would wait too.

It has a session of its own, so that Ctrl-Z does not reach it or strace. It always reads strace's
output, and drops lines when diag falls behind. It ends strace when its standard input closes, as
it does however diag ends, or when the time is up. It imports nothing of diag's.

Arguments: the seconds (or inf), then the command.
"""

import ctypes
import fcntl
import os
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress

BACKLOG = 32 << 20  # bytes kept for diag
GRACE = 2  # seconds for strace to let go; it cannot while a thread is stuck on a dead mount
PAUSE = 0.01  # between reads, so that strace does not wake this process for every line
DROPPED = b"diag: dropped "  # begins a line that gives their number
_SET_PARENT_DEATH_SIGNAL = 1


class Relay:
    """Whole lines on their way to standard output."""

    def __init__(self) -> None:
        self.waiting = bytearray()
        self._partial = b""
        self._dropped = 0

    def add(self, data: bytes) -> None:
        lines, newline, self._partial = (self._partial + data).rpartition(b"\n")
        if len(self.waiting) > (BACKLOG // 2 if self._dropped else BACKLOG):
            self._dropped += lines.count(b"\n") + len(newline)
        else:
            self._admit_loss()
            self.waiting += lines + newline

    def finish(self) -> None:
        self._admit_loss()
        self.waiting += self._partial + b"\n"

    def _admit_loss(self) -> None:
        if self._dropped:
            self.waiting += b"%s%d\n" % (DROPPED, self._dropped)
            self._dropped = 0

    def send(self) -> None:
        try:
            del self.waiting[: os.write(1, self.waiting[: 1 << 20])]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self.waiting.clear()


def _die_with_parent() -> None:
    """The kernel then lets the targets run on."""
    ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)


def _is_stopped(child: int) -> bool:
    with suppress(ChildProcessError):
        return os.waitid(os.P_PID, child, os.WSTOPPED | os.WNOHANG) is not None
    return False


def main(seconds: float, command: list[str]) -> None:
    relay, (output, theirs) = Relay(), os.pipe()
    for pipe in (output, 1):
        with suppress(OSError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 1 << 20)
    os.set_blocking(1, False)
    strace = subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=theirs, stderr=theirs, preexec_fn=_die_with_parent
    )
    os.close(theirs)
    deadline, endings, watched = time.monotonic() + seconds, [signal.SIGINT], [output, 0]
    while True:
        readable, _, _ = select.select(watched, [1] if relay.waiting else [], [], 0.25)
        if output in readable:
            if not (data := os.read(output, 1 << 20)):
                break
            relay.add(data)
            time.sleep(PAUSE if len(data) < 1 << 15 else 0)
        elif _is_stopped(strace.pid):
            strace.send_signal(signal.SIGCONT)
        if relay.waiting:
            relay.send()
        if 0 in readable or time.monotonic() > deadline:
            strace.send_signal(endings.pop() if endings else signal.SIGKILL)
            deadline, watched = time.monotonic() + GRACE, [output]
    strace.wait()
    relay.finish()
    os.set_blocking(1, True)
    while relay.waiting:
        relay.send()


if __name__ == "__main__":
    main(float(sys.argv[1]), sys.argv[2:])
