"""The two ways to load the probe: precompiled, and with bcc."""

import resource
import struct
from contextlib import ExitStack

import pytest

from diag._diagnose import diagnose
from diag._live.ebpf import precompiled, protocol
from diag._live.ebpf.bcc import find_bcc
from diag._live.ebpf.permission import unlimited_locked_memory
from diag._live.ebpf.probe import Probe
from diag._live.syscalls.architecture import ARCHITECTURES, native
from diag._live.tracer import Unavailable
from diag._report import Format, render
from tests.live.support import calls_named, python, records_of, require_compiled_probes

OPENING = python("open('/no/such/file')")


def load(resources, architecture=None, **variant):
    probe = protocol.source(
        architecture or native(), **{"has_ring": True, "in_container": False} | variant
    )
    maps = (*protocol.MAPS, "error_clocks", "stack_clocks")
    return Probe(probe, {"DAEMONS": 3, "RING_PAGES": 64}, protocol.HOOKS, maps, resources)


@pytest.mark.live
def test_the_report_says_which_was_used(loader):
    diagnosis = diagnose(records_of(OPENING, "ebpf"))
    assert diagnosis.capture.loader.split()[0] == loader
    assert f"Probe: {loader}" in render(diagnosis, Format.TEXT)


@pytest.mark.live
@pytest.mark.parametrize(("has_ring", "in_container"), [(True, False), (False, True)])
def test_both_make_the_same_maps(monkeypatch, has_ring, in_container):
    require_compiled_probes()
    made = {}
    for way in ("precompiled", "bcc"):
        monkeypatch.setenv("DIAG_EBPF_LOADER", way)
        with ExitStack() as resources:
            probe = load(resources, has_ring=has_ring, in_container=in_container)
            assert probe.loader.startswith(way)
            made[way] = {name: vars(each) | {"fd": 0} for name, each in probe.maps.items()}
    assert made["precompiled"] == made["bcc"]


@pytest.mark.live
def test_the_probe_passes_the_verifier_with_the_tables_of_aarch64(loader):
    with ExitStack() as resources:
        assert load(resources, ARCHITECTURES[1]).loader.startswith(loader)


@pytest.mark.live
def test_a_probe_from_other_source_is_not_loaded(monkeypatch):
    require_compiled_probes()
    monkeypatch.setattr(protocol, "MOST_TASKS", 100)
    with ExitStack() as resources:
        probe = load(resources)
        assert (probe.loader.split()[0], probe.maps["tasks"].capacity) == ("bcc", 100)


@pytest.mark.live
def test_helpers_are_tried(monkeypatch):
    require_compiled_probes()
    assert (precompiled.has_helper(112), precompiled.has_helper(9999)) == (True, False)
    monkeypatch.setattr(precompiled, "has_helper", lambda number: False)  # as before Linux 5.5
    records = records_of(OPENING, "ebpf")
    assert "/no/such/file" in [call.path for call in calls_named(records, "openat")]


@pytest.mark.live
def test_a_refused_probe_leaves_it_to_bcc_or_gives_the_verifiers_reason(monkeypatch):
    require_compiled_probes()
    monkeypatch.setattr(precompiled, "_linked", lambda *_: struct.pack("<Q", 0x95))  # a bare exit
    with ExitStack() as resources:
        assert load(resources).loader.startswith("bcc")
        monkeypatch.setattr("diag._live.ebpf.bcc._BINDINGS", [])
        with pytest.raises(Unavailable, match=r"refuses the probe \(R0 !read_ok"):
            load(resources)


def test_the_limit_on_locked_memory_is_put_back():
    before = resource.getrlimit(resource.RLIMIT_MEMLOCK)
    with unlimited_locked_memory():
        soft, hard = resource.getrlimit(resource.RLIMIT_MEMLOCK)
    assert (soft, resource.getrlimit(resource.RLIMIT_MEMLOCK)) == (hard, before)


@pytest.mark.parametrize(
    "place",
    ["lib/python3/dist-packages", "local/lib64/python3.6/site-packages", "lib/python3/dist-packages/bcc-0.28.0-py3.10.egg"],
)  # fmt: skip
def test_bcc_is_found_where_its_builds_put_it(tmp_path, place):
    (folder := tmp_path / place / "bcc").mkdir(parents=True)
    (folder / "libbcc.py").touch()
    assert find_bcc(tmp_path) == folder
