import pytest

from tests.live.support import BACKENDS
from tests.victims.harness import require_tracers


@pytest.fixture(params=BACKENDS)
def backend(request):
    require_tracers()
    return request.param


@pytest.fixture(params=["ring", "perf"])
def buffer(request, monkeypatch):
    require_tracers()
    monkeypatch.setenv("DIAG_EBPF_BUFFER", request.param)
    return request.param
