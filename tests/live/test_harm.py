"""However diag ends or stalls, the target runs on, with no tracer and no probe left."""

import contextlib
import ctypes
import fcntl
import json
import os
import re
import signal
import struct
import subprocess

import psutil
import pytest

from diag._live.capture import Capture
from diag._live.ebpf import kernel
from diag._live.options import Backend
from diag._live.strace import keeper
from diag._live.strace.tracer import tracer_of
from diag._live.target import find_target
from diag._model.events import Gap
from tests.live.support import bpf_descriptors, has_probes, of_kind, python, started, wait_channel
from tests.support import DIAG, wait_for
from tests.victims.harness import require_tracers

pytestmark = pytest.mark.live

# For each number that it reads, it makes that many calls with long arguments and then answers.
WORKER = """
    import os
    null = os.open(os.devnull, os.O_WRONLY)
    while True:
        print(flush=True)
        for _ in range(int(input())):
            os.write(null, b"\\xff" * 256)
"""
MORE_THAN_PIPES_HOLD = 4000


@pytest.fixture
def worker():
    with started(python(WORKER)) as process:
        yield process


def work(worker, calls=10):
    worker.stdin.write(b"%d\n" % calls)
    assert worker.stdout.readline() == b"\n"


def is_loaded(program_id):
    by_id = 13  # BPF_PROG_GET_FD_BY_ID
    with contextlib.suppress(FileNotFoundError):
        os.close(
            kernel.syscall("bpf", by_id, kernel._buffer(struct.pack("=3I", program_id, 0, 0)), 12)
        )
        return True
    return False


class Attached:
    def __init__(self, diag, worker, backend):
        self.diag, self.worker = diag, worker
        wait_for(lambda: has_probes(diag.pid) or tracer_of(worker.pid), "diag to attach")
        # The probes are in place a moment before they know whom to follow.
        wait_for(lambda: "nanosleep" in wait_channel(diag.pid), "its first pause between batches")
        self.programs = set(re.findall(r"prog_id:\s+(\d+)", "".join(bpf_descriptors(diag.pid))))
        assert bool(self.programs) == (backend == "ebpf")
        assert all(is_loaded(int(program)) for program in self.programs)
        self.helpers = psutil.Process(diag.pid).children(recursive=True)
        work(worker)

    def suspend(self):
        os.killpg(self.diag.pid, signal.SIGTSTP)  # Ctrl-Z
        wait_for(lambda: psutil.Process(self.diag.pid).status() == psutil.STATUS_STOPPED, "a stop")

    def assert_let_go(self):
        wait_for(lambda: not tracer_of(self.worker.pid), "the tracer to leave")
        wait_for(lambda: not any(is_loaded(int(each)) for each in self.programs), "no probes")
        work(self.worker)

    def assert_nothing_is_left(self):
        self.assert_let_go()
        wait_for(lambda: not any(map(is_running, self.helpers)), "the helpers to end")

    def report(self):
        output, errors = self.diag.communicate()
        assert self.diag.returncode in (0, 3), errors
        return json.loads(output)


def is_running(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@contextlib.contextmanager
def attached(worker, backend, duration=200, stdout=subprocess.PIPE, command="attach"):
    options = [f"--backend={backend}", f"--duration={duration}", "--format=json"]
    command = [*DIAG, command, str(worker.pid), *options]
    with subprocess.Popen(
        command, stdout=stdout, stderr=subprocess.PIPE, preexec_fn=os.setpgrp
    ) as diag:
        try:
            yield Attached(diag, worker, backend)
        finally:
            diag.kill()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interruption_gives_the_diagnosis_so_far(worker, backend, ending):
    with attached(worker, backend) as run:
        os.killpg(run.diag.pid, ending)  # as a terminal does
        report = run.report()
        run.assert_nothing_is_left()
    assert (report["capture"]["backend"], report["seconds"] < 200) == (backend, True)


def test_sigkill(worker, backend):
    with attached(worker, backend) as run:
        run.diag.kill()
        run.assert_nothing_is_left()


def test_the_exit_of_the_target_gives_the_diagnosis_so_far(worker, backend):
    with attached(worker, backend) as run:
        worker.stdin.write(b"1000\n")
        worker.stdout.readline()
        worker.terminate()
        output, _ = run.diag.communicate()
    assert json.loads(output)["syscalls"]["write"]["calls"] > 0


def test_time_up_lets_go_though_standard_output_is_blocked(worker, backend):
    reading, writing = os.pipe()
    os.write(writing, bytes(fcntl.fcntl(writing, fcntl.F_GETPIPE_SZ)))
    with attached(worker, backend, duration=3, stdout=writing) as run, open(reading, "rb") as pipe:
        os.close(writing)
        run.assert_nothing_is_left()
        assert run.diag.poll() is None
        assert json.loads(pipe.read().lstrip(b"\0"))["capture"]["backend"] == backend


def test_a_suspended_diag_does_not_stall_the_target(worker, backend):
    with attached(worker, backend) as run:
        run.suspend()
        work(worker, MORE_THAN_PIPES_HOLD)
        os.killpg(run.diag.pid, signal.SIGCONT)
        run.diag.terminate()
        assert run.report()["capture"]["lost"] == 0
        run.assert_nothing_is_left()


def test_strace_leaves_on_time_while_diag_is_suspended(worker):
    require_tracers()
    with attached(worker, "strace", duration=2) as run:
        run.suspend()
        run.assert_let_go()


def test_a_stopped_keeper_is_woken_and_loses_nothing(worker):
    require_tracers()
    with attached(worker, "strace") as run:
        run.suspend()
        for _ in range(2):
            psutil.Process(tracer_of(worker.pid)).parent().suspend()
            work(worker, MORE_THAN_PIPES_HOLD)
        os.killpg(run.diag.pid, signal.SIGCONT)
        run.diag.terminate()
        assert run.report()["syscalls"]["write"]["calls"] >= 2 * MORE_THAN_PIPES_HOLD
        run.assert_nothing_is_left()


def test_a_keeper_that_cannot_be_woken_is_killed_with_strace(worker):
    require_tracers()
    with attached(worker, "strace") as run:
        run.suspend()
        its_keeper = psutil.Process(tracer_of(worker.pid)).ppid()
        # A tracer that never resumes it, as SIGCONT cannot.
        seize, interrupt = 0x4206, 0x4207
        for request in (seize, interrupt):
            assert ctypes.CDLL(None).ptrace(request, its_keeper, None, None) == 0
        work(worker, MORE_THAN_PIPES_HOLD)
        run.assert_let_go()
        while os.WIFSTOPPED(status := os.waitpid(its_keeper, 0)[1]):
            pass
    assert os.WTERMSIG(status) == signal.SIGKILL


def test_strace_leaves_on_time_while_a_watch_is_suspended(worker):
    require_tracers()
    with attached(worker, "strace", duration=2, command="watch") as run:
        run.suspend()
        run.assert_let_go()


@pytest.mark.parametrize(
    ("helper", "blow"),
    [(0, signal.SIGKILL), (1, signal.SIGKILL), (1, signal.SIGSTOP)],
    ids=["keeper killed", "strace killed", "strace stopped"],
)
def test_a_blow_to_strace_or_its_keeper(worker, helper, blow):
    require_tracers()
    with attached(worker, "strace") as run:
        strace = psutil.Process(tracer_of(worker.pid))
        (strace.parent(), strace)[helper].send_signal(blow)
        work(worker, MORE_THAN_PIPES_HOLD)
        if blow == signal.SIGSTOP:
            run.diag.terminate()
        notes = run.report()["notes"]
        run.assert_nothing_is_left()
    assert any("ended early" in note for note in notes) == (blow == signal.SIGKILL)


def test_lines_are_dropped_and_counted_when_analysis_falls_behind(worker):
    require_tracers()
    calls = keeper.BACKLOG // 1000 + MORE_THAN_PIPES_HOLD
    with Capture(find_target(worker.pid), backend=Backend.STRACE) as capture:
        work(worker, calls)
        capture.stop()
        records = list(capture.records())
    kept = sum(getattr(record, "result", None) == 256 for record in records)
    assert calls - kept <= capture.info.lost <= calls - kept + 10
    assert capture.info.lost
    assert [gap.reason for gap in of_kind(records, Gap)] == ["lost"]


def test_a_crash_in_libbcc_leaves_strace_to_do_the_work(worker, monkeypatch):
    require_tracers()
    monkeypatch.setenv("DIAG_EBPF_LOADER", "bcc")
    command = [*DIAG, "attach", str(worker.pid), "--duration=0.5", "--format=json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as diag:

        def abort_the_loader():
            for child in psutil.Process(diag.pid).children():
                with contextlib.suppress(psutil.Error):
                    if any("libbcc" in mapping.path for mapping in child.memory_maps()):
                        child.rlimit(psutil.RLIMIT_CORE, (0, 0))
                        child.send_signal(signal.SIGABRT)
                        return True
            return False

        wait_for(abort_the_loader, "bcc to be loaded")
        output, errors = diag.communicate()
    assert json.loads(output)["capture"]["backend"] == "strace"
    assert b"bcc crashed" in errors
    assert b"slows a busy daemon" in errors
    work(worker)
