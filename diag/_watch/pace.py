"""Spaces out a recurring job by what it costs."""

import time


class Pace:
    """Do the job inside `with`. It is due again once it has used only `share` of a core."""

    def __init__(self, shortest: float, longest: float, *, share: float = 0.001) -> None:
        self._shortest, self._longest, self._share = shortest, longest, share
        self._due = time.monotonic() + min(shortest, 1)
        self._began = 0.0

    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def __enter__(self) -> None:
        self._began = time.process_time()

    def __exit__(self, *_: object) -> None:
        affordable = (time.process_time() - self._began) / self._share
        self._due = time.monotonic() + min(max(affordable, self._shortest), self._longest)
