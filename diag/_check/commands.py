"""Runs one of a scheduler's commands, under a time-out and a cap on its output."""

import os
import selectors
import signal
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from subprocess import DEVNULL, PIPE, Popen
from typing import Literal, NamedTuple

import psutil

from diag._live.proc.timeouts import ChildReader
from diag._live.programs import trusted_program

MOST_OUTPUT, MOST_ERRORS = 16 * 2**20, 8192  # bytes
GRACE = 1  # seconds


class Outcome(NamedTuple):
    status: int | Literal["missing", "late", "too-much", "broken"]
    output: bytes = b""
    errors: bytes = b""
    was_connected: bool = False  # when its time ran out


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
    try:
        whole_lines = bytes(output[: output.rfind(b"\n", 0, MOST_OUTPUT) + 1])
        if len(output) > MOST_OUTPUT:
            return Outcome("too-much", whole_lines, bytes(errors))
        return Outcome("late", whole_lines, bytes(errors), _is_connected(process.pid))
    finally:
        os.killpg(process.pid, signal.SIGKILL)  # it has not been waited for, so the id is its own


def _is_connected(pid: int) -> bool:
    """Whether it has a TCP connection, or if it is a site's wrapper, a child of it has."""
    with suppress(psutil.Error):
        family = [process := psutil.Process(pid), *process.children(recursive=True)]
        sockets = (each for member in family for each in member.net_connections("tcp"))
        return any(each.status == psutil.CONN_ESTABLISHED for each in sockets)
    return False
