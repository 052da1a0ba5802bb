"""Turns the signals that would end diag into a request to finish."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# `timeout`, sudo and a closing terminal each send one request more than once.
SAME_REQUEST = 1.0  # seconds


@contextmanager
def stopping_on_signals(stop: Callable[[], None]) -> Iterator[None]:
    """Ctrl-C, SIGTERM and SIGHUP call `stop`. Either of the first two, if it is repeated later,
    acts as it usually does."""
    wanted = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as under nohup
        wanted.append(signal.SIGHUP)
    usual = {int(number): signal.getsignal(number) for number in wanted}
    first_came: dict[int, float] = {}

    def handle(number: int, _: object) -> None:
        stop()
        now = time.monotonic()
        if number != signal.SIGHUP and now - first_came.setdefault(number, now) > SAME_REQUEST:
            signal.signal(number, usual[number])
            signal.raise_signal(number)

    for number in usual:
        signal.signal(number, handle)
    try:
        yield
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
