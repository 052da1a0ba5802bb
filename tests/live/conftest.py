import pytest

from tests.live.support import BACKENDS, require_compiled_probes
from tests.victims.harness import require_tracers


@pytest.fixture(params=BACKENDS)
def backend(request):
    require_tracers()
    return request.param


@pytest.fixture(params=["precompiled", "bcc"])
def loader(request, monkeypatch):
    (require_tracers if request.param == "bcc" else require_compiled_probes)()
    monkeypatch.setenv("DIAG_EBPF_LOADER", request.param)
    return request.param


@pytest.fixture(params=["ring", "perf"])
def buffer(request, monkeypatch):
    require_tracers()
    monkeypatch.setenv("DIAG_EBPF_BUFFER", request.param)
    return request.param
