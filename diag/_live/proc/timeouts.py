"""Keeps diag from hanging on what its target hangs on."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from multiprocessing.connection import Connection, Pipe
from typing import Generic, NoReturn, TypeVar

from diag._live.helpers import fork

RECHECK_AFTER = 30  # seconds

T = TypeVar("T")


class Collector(Generic[T]):
    """Takes what `items` yields in a thread, which diag never has to wait for."""

    def __init__(self, items: Iterable[T]) -> None:
        self._found: list[T] = []
        self._errors: list[Exception] = []
        self._thread = threading.Thread(target=self._collect, args=(items,), daemon=True)
        self._thread.start()

    def _collect(self, items: Iterable[T]) -> None:
        try:
            for item in items:
                self._found.append(item)  # one by one, as the next may never come
        except Exception as error:
            self._errors.append(error)

    def result(self, seconds: float, if_late: Iterable[T] = ()) -> list[T]:
        """What has come within this much more time, and then `if_late` unless that was all."""
        self._thread.join(max(0, seconds))
        if self._errors:
            raise self._errors[0]
        return [*self._found, *if_late] if self._thread.is_alive() else self._found


def collect_with_timeout(items: Iterable[T], seconds: float, if_late: Iterable[T] = ()) -> list[T]:
    """What `items` yields within the time, and then `if_late` unless that was all.

    For reads of /proc that take one of the target's locks. Such a wait ends when diag exits.
    """
    return Collector(items).result(seconds, if_late)


class Schedule:
    """True at most twice a minute, because each check forks."""

    def __init__(self) -> None:
        self._next = 0.0

    def __call__(self) -> bool:
        is_due = time.monotonic() >= self._next
        if is_due:
            self._next = time.monotonic() + RECHECK_AFTER
        return is_due


class ChildReader:
    """Touches file systems from a child process, which is abandoned if one does not answer.

    A thread will not do: a wait on a dead mount can outlast SIGKILL, and diag could not exit.
    """

    def __init__(self, seconds: float = 2.0) -> None:
        self._seconds = seconds
        self._abandoned: dict[str, int] = {}

    @property
    def unanswered(self) -> list[str]:
        return list(self._abandoned)

    def run(self, read: Callable[[str], T], questions: Sequence[str]) -> Iterator[tuple[str, T]]:
        """Each question with its answer. One is not put again while its last child is stuck."""
        self._abandoned = {
            question: child
            for question, child in self._abandoned.items()
            if os.waitpid(child, os.WNOHANG) == (0, 0)
        }
        waiting = [question for question in questions if question not in self._abandoned]
        while waiting:
            answers = self._ask(read, waiting)
            yield from zip(waiting, answers, strict=False)
            del waiting[: len(answers) + 1]

    def _ask(self, read: Callable[[str], T], questions: list[str]) -> list[T]:
        """The answers up to the first question that gets none."""
        inbox, outbox = Pipe(duplex=False)
        try:
            child = fork()  # one that is stuck on a thread's lock times out too
        except OSError:
            return []
        if child == 0:
            _answer(read, questions, outbox)
        outbox.close()
        answers: list[T] = []
        with inbox:
            for question in questions:
                if not inbox.poll(self._seconds):
                    os.kill(child, signal.SIGKILL)
                    self._abandoned[question] = child
                    return answers
                try:
                    answers.append(inbox.recv())
                except EOFError:
                    break
        os.waitpid(child, 0)
        return answers


def _answer(read: Callable[[str], T], questions: list[str], outbox: Connection) -> NoReturn:
    try:
        # If it is abandoned, it must not hold diag's output or its probes open.
        for fd in map(int, os.listdir("/proc/self/fd")):
            if fd != outbox.fileno():
                os.closerange(fd, fd + 1)
        for question in questions:
            outbox.send(read(question))
    finally:
        os._exit(0)
