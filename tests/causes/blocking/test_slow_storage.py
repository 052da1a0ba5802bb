import os

import pytest

from tests.support import ids, require
from tests.victims.harness import assert_cause


def syncs(count, seconds, every):
    call = "{:.6f} fsync(4</srv/journal>) = 0 <{:.6f}>\n"
    return "".join(call.format(1700000000 + turn * every, seconds) for turn in range(count))


@pytest.mark.live
def test_victim():
    require(os.access("/dev/fuse", os.W_OK), "FUSE")
    for finding in assert_cause("slow_storage", "slow-storage", seconds=3):
        assert "fsync on" in finding["summary"]
        assert finding["subject"]["path"].endswith("state/journal")


def test_syncs_that_fill_the_time(analyze):
    assert "of 400 ms each" in analyze(syncs(10, 0.4, 0.5)).findings[0].summary


@pytest.mark.parametrize("trace", [syncs(10, 0.4, 30), syncs(1, 2, 1), syncs(2000, 0.001, 0.0011)])
def test_occasional_or_fast_syncs(analyze, trace):
    assert ids(analyze(trace)) == []


def test_a_row_with_time_and_no_calls(analyze):
    table = "% time seconds usecs/call calls errors syscall\n100.00 6.000000 0 0 fsync\n"
    assert ids(analyze(table)) == []
