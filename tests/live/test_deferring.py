"""A capture's calls are decoded once it has ended, unless they are wanted at once."""

import pytest

from diag._live import deferring
from diag._live.capture import Capture, in_turns
from diag._live.deferring import Deferred, held_back
from diag._live.options import Backend
from diag._live.target import find_target
from tests.live.support import calls_named, python, started
from tests.victims.harness import require_tracers

TICKING = """
    import os, time
    print(flush=True)
    while True:
        os.getppid(), time.sleep(0.01)
"""


@pytest.mark.live
@pytest.mark.parametrize("at_once", [True, False])
def test_when_the_calls_come(at_once):
    require_tracers()
    with (
        started(python(TICKING)) as process,
        Capture(find_target(process.pid), backend=Backend.EBPF, duration=1) as capture,
    ):
        batches = in_turns([capture], at_once=at_once)
        while_tracing = [
            capture.seconds_left > 0 for each in batches if calls_named(each, "getppid")
        ]
    assert (bool(while_tracing), any(while_tracing)) == (True, at_once)


def test_only_so_many_are_held_and_the_order_stays(monkeypatch):
    monkeypatch.setattr(deferring, "MOST_HELD", 4)
    coming = iter([[n, Deferred(0, str, (n,))] for n in range(6)])
    passed = held_back(coming)
    assert [next(passed) for _ in range(4)] == [[0, "0"], [], [], [1, "1"]]
    assert [each for batch in passed for each in batch] == [2, "2", 3, "3", 4, "4", 5, "5"]
