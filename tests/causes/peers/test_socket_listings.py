"""What the queues and counts in `ss` show."""

import pytest

from tests.support import ids

SS = "State  Recv-Q Send-Q Local Address:Port Peer Address:Port Process\n"
UDP = 'UNCONN 0 0 0.0.0.0:9618 0.0.0.0:* users:(("collector",pid=911,fd={})) skmem:(r0,rb212992,d{})\n'


def test_drops_count_between_two_looks_at_one_socket(analyze):
    assert ids(analyze(SS + UDP.format(7, 3) + UDP.format(7, 57))) == ["packets-dropped"]
    assert ids(analyze(SS + UDP.format(7, 3) + UDP.format(8, 57))) == []


def test_an_old_count_of_drops_is_no_growth_from_none(analyze):
    without_count = UDP.format(7, 0).partition(" skmem")[0] + "\n"
    assert ids(analyze(SS + without_count + UDP.format(7, 4100))) == []


@pytest.mark.parametrize(("peer", "is_lost"), [("cn04", True), ("localhost", False)])
def test_data_that_waits_on_loopback_is_no_black_hole(analyze, peer, is_lost):
    rows = "".join(f"ESTAB 0 4210 ctl:{port} {peer}:6818\n" for port in (50112, 50144))
    log = f"[2026-03-02T09:14:00.512] error: slurm_receive_msgs: [[{peer}]:6818] failed: Socket timed out on send/recv operation\n"
    assert ("network-black-hole" in ids(analyze(SS + rows, log * 2))) == is_lost
