"""Runs one of a scheduler's commands, under a time-out and a cap on its output."""

import os
import selectors
import signal
import time
from collections.abc import Mapping, Sequence
from subprocess import DEVNULL, PIPE, Popen
from typing import Literal, NamedTuple

from diag._live.proc.timeouts import ChildReader
from diag._live.programs import trusted_program

MOST_OUTPUT, MOST_ERRORS = 16 * 2**20, 8192  # bytes
GRACE = 0.5  # seconds


class Outcome(NamedTuple):
    status: int | Literal["missing", "late", "too-much", "broken"]
    output: bytes = b""
    errors: bytes = b""


def run(
    program: str,
    arguments: Sequence[str],
    *,
    folders: Sequence[str],
    environment: Mapping[str, str],
    seconds: float,
) -> Outcome:
    """It is found and started from a child, as the command itself may lie on a dead mount."""

    def find_and_run(name: str) -> Outcome:
        if not (path := trusted_program(name, folders)):
            return Outcome("missing")
        try:
            return _outcome_of([name, *arguments], path, environment, give_up)
        except OSError as error:
            return Outcome("broken", errors=str(error.strerror).encode())

    give_up = time.monotonic() + seconds
    answers = dict(ChildReader(seconds + GRACE).run(find_and_run, [program]))
    return answers.get(program, Outcome("broken", errors=b"its file system did not answer"))


def _outcome_of(
    words: list[str], path: str, environment: Mapping[str, str], give_up: float
) -> Outcome:
    process = Popen(
        words,
        executable=path,
        stdin=DEVNULL,
        stdout=PIPE,
        stderr=PIPE,
        cwd="/",
        env=environment,
        start_new_session=True,
    )
    output, errors = bytearray(), bytearray()
    with selectors.PollSelector() as pipes:
        for pipe, data in ((process.stdout, output), (process.stderr, errors)):
            assert pipe
            pipes.register(pipe, selectors.EVENT_READ, data)
        while time.monotonic() < give_up and len(output) <= MOST_OUTPUT:
            if not pipes.get_map() and process.poll() is not None:
                return Outcome(process.returncode, bytes(output), bytes(errors))
            for key, _ in pipes.select(min(0.01, give_up - time.monotonic())):
                if more := os.read(key.fd, 2**16):
                    key.data.extend(more)
                else:
                    pipes.unregister(key.fileobj)
            del errors[MOST_ERRORS:]
    os.killpg(process.pid, signal.SIGKILL)  # it has not been waited for, so the group is its own
    whole_lines = bytes(output[: output.rfind(b"\n", 0, MOST_OUTPUT) + 1])
    return Outcome("too-much" if len(output) > MOST_OUTPUT else "late", whole_lines, bytes(errors))
