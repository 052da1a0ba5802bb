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
PIPE_BYTES = 1 << 20
GRACE = 2  # seconds for strace to let go; it cannot while a thread is stuck on a dead mount
PAUSE = 0.01  # between reads, so that strace does not wake this process for every line
DROPPED = b"diag: dropped "  # begins a line that gives their number
_SET_PARENT_DEATH_SIGNAL = 1


class Relay:
    """Whole lines on their way to standard output."""

    def __init__(self) -> None:
        self.waiting = bytearray()
        self._partial = self._partial_notice = b""
        self._dropped = 0

    def add(self, calls: bytes, notices: bytes) -> None:
        lines, self._partial = _whole_lines(self._partial + calls)
        said, self._partial_notice = _whole_lines(self._partial_notice + notices)
        if len(self.waiting) > (BACKLOG // 2 if self._dropped else BACKLOG):
            self._dropped += lines.count(b"\n")
        else:
            self._admit_loss()
            self.waiting += lines + said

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


def _whole_lines(data: bytes) -> tuple[bytes, bytes]:
    end = data.rfind(b"\n") + 1
    return data[:end], data[end:]


def _die_with_parent() -> None:
    """The kernel then lets the targets run on."""
    ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)


def _is_stopped(child: int) -> bool:
    with suppress(ChildProcessError):
        return os.waitid(os.P_PID, child, os.WSTOPPED | os.WNOHANG) is not None
    return False


def _available(pipe: int) -> bytes | None:
    """Empty at the end, None if nothing is there yet."""
    with suppress(BlockingIOError):
        return os.read(pipe, PIPE_BYTES)
    return None


def main(seconds: float, command: list[str]) -> None:
    # strace's notices have a pipe of their own, or they would land in the middle of calls.
    relay, (calls, its_calls), (notices, its_notices) = Relay(), os.pipe(), os.pipe()
    for pipe in (calls, notices, 1):
        os.set_blocking(pipe, False)
        with suppress(OSError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
    strace = subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=its_calls,
        stderr=its_notices,
        preexec_fn=_die_with_parent,
    )
    os.close(its_calls)
    os.close(its_notices)
    deadline, endings, diag = time.monotonic() + seconds, [signal.SIGINT], [0]
    while True:
        readable, _, _ = select.select([calls, notices, *diag], [1] * bool(relay.waiting), [], 0.25)
        said, data = _available(notices), _available(calls)  # so a notice follows earlier calls
        relay.add(data or b"", said or b"")
        if data == said == b"":
            break
        if relay.waiting:
            relay.send()
        if not data and _is_stopped(strace.pid):
            strace.send_signal(signal.SIGCONT)
        if 0 in readable or time.monotonic() > deadline:
            strace.send_signal(endings.pop() if endings else signal.SIGKILL)
            deadline, diag = time.monotonic() + GRACE, []
        if len(data or b"") < 1 << 15:
            time.sleep(PAUSE)
    strace.wait()
    relay.finish()
    os.set_blocking(1, True)
    while relay.waiting:
        relay.send()


if __name__ == "__main__":
    main(float(sys.argv[1]), sys.argv[2:])
