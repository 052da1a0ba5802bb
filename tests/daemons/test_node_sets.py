import pytest
from ClusterShell.NodeSet import NodeSet, NodeSetException
from hypothesis import given, settings
from hypothesis import strategies as st

from diag._model.node_sets import expand, fold

NUMBER = st.sampled_from(["0", "1", "2", "9", "10", "00", "01", "02", "09", "099", "100"])
NAME = st.builds(
    str.format, st.sampled_from(["login", "cn{}", "cn{}-ib", "r{}n{}", "r{}n{}.{}"]), *[NUMBER] * 3
)


@pytest.mark.parametrize(
    "nodes", ["cn7", "cn[001-003,005],login", "r[1-4]n[01-40]", "r2n[1-2],r10n3", "192.0.2.[8-11]"]
)
def test_it_folds_as_an_administrator_would(nodes):
    assert fold(NodeSet(nodes)) == nodes


@settings(deadline=None, derandomize=True)
@given(st.sets(NAME, min_size=1, max_size=60))
def test_clustershell_reads_back_the_same_names(names):
    assert sorted(NodeSet(fold(names))) == sorted(names)


@settings(derandomize=True, deadline=None)
@given(NUMBER, NUMBER)
def test_one_range_expands_as_in_clustershell(low, high):
    nodes = f"gpu-n[{low}-{high}]"
    try:
        expected = tuple(NodeSet(nodes))
    except NodeSetException:
        expected = (nodes,)
    assert expand(nodes) == expected
