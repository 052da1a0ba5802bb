"""attach, run and doctor as an administrator uses them."""

import contextlib
import json
import os
import pty
import re
import shutil
import signal
import socket
import subprocess
import sys
import uuid
from pathlib import Path

import psutil
import pytest

import diag
from diag._live.ebpf.source import COMPILED
from diag._live.installing import install_command
from diag._live.strace.tracer import tracer_of
from diag._live.target import find_target
from tests.lab.hosts import TRIXIE, Lab, require_trixie
from tests.live.support import compiled, python, started
from tests.support import DIAG, report_of, require_programs, run_diag, wait_for
from tests.victims.harness import require_tracers

WITHOUT_PRIVILEGES = ("setpriv", "--bounding-set=-all", "--inh-caps=-all")
AT_ITS_LIMIT = """
    import os, resource, time
    resource.setrlimit(resource.RLIMIT_NOFILE, (20, 20))
    print(flush=True)
    while True:
        try:
            os.open("/dev/null", os.O_RDONLY)
        except OSError:
            time.sleep(0.05)
"""


@pytest.fixture
def ticker(tmp_path):
    require_programs("gcc")
    with started([compiled("ticker", tmp_path)]) as process:
        yield process


def assert_refused(run, *words):
    assert (run.returncode, run.stdout) == (2, "")
    assert "Traceback" not in run.stderr
    assert "nternal error" not in run.stderr
    for word in words:
        assert word in run.stderr


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["attach", "99999999"], "no process 99999999"),
        (["attach", "0"], "no process 0"),
        (["attach", "no-such-daemon"], "diag run"),
        (["attach", ""], "No process"),
        (["attach", os.getpid(), "--duration=0"], "above 0"),
        (["attach", os.getpid(), "--duration=nan"], "above 0"),
        (["run", "--", "no-such-command"], "not found"),
        (["run", "--", __file__], "not executable"),
    ],
)
def test_bad_arguments(arguments, said):
    assert_refused(run_diag(*arguments), said)


def test_a_zombie_has_exited():
    with subprocess.Popen(["true"]) as child:
        os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
        with pytest.raises(diag.DiagError, match="has exited"):
            diag.attach(child.pid)


@pytest.mark.live
def test_a_name_means_one_daemon_with_its_workers(tmp_path):
    name = f"a_long_daemon_name_{uuid.uuid4().hex[:8]}"
    command = [shutil.copy("/bin/sh", tmp_path / name), "-c", "(echo; sleep 99; :) & read line"]
    with started(command) as first:
        target = find_target(name)
        assert (target.pid, target.name) == (first.pid, name)
        with started(command) as second:
            assert_refused(
                run_diag("attach", name), "2 processes", f"{first.pid} ", f"{second.pid} "
            )


@pytest.mark.live
def test_a_script_is_found_by_its_name_and_a_thread_means_its_process(tmp_path):
    script = tmp_path / f"{uuid.uuid4().hex}.py"
    script.write_text("import threading\nthreading.Thread(target=input).start()\nprint(flush=True)")
    with started([sys.executable, "-I", script]) as process:
        assert find_target(script.name).pid == process.pid
        assert find_target(psutil.Process(process.pid).threads()[-1].id).pid == process.pid


@pytest.mark.parametrize("backend_option", ["auto", "ebpf", "strace"])
@pytest.mark.live
def test_no_permission(ticker, backend_option):
    require_tracers()
    command = [*WITHOUT_PRIVILEGES, *DIAG, "attach", str(ticker.pid), "--backend", backend_option]
    assert_refused(subprocess.run(command, capture_output=True, text=True), "permission")


@pytest.mark.live
def test_a_traced_process_is_refused_by_strace_only(ticker):
    require_tracers()
    with subprocess.Popen(["strace", "-qo", os.devnull, "-p", str(ticker.pid)]) as other:
        try:
            wait_for(lambda: tracer_of(ticker.pid), "strace")
            refusal = run_diag("attach", ticker.pid, "--backend=strace")
            report = report_of("attach", ticker.pid, "--duration=0.5")
        finally:
            other.terminate()
    assert_refused(refusal, f"already traced by strace (pid {other.pid})", "--backend ebpf")
    assert report["capture"]["backend"] == "ebpf"


@pytest.mark.live
def test_a_node_with_no_process_to_spare(ticker, monkeypatch):
    require_tracers()

    def refuse(*_, **__):
        raise BlockingIOError(11, "Resource temporarily unavailable")

    monkeypatch.setattr(subprocess, "Popen", refuse)
    if COMPILED.exists():
        assert diag.attach(ticker.pid, duration=0.5).capture.loader == "precompiled"
    monkeypatch.setenv("DIAG_EBPF_LOADER", "bcc")
    with pytest.raises(diag.DiagError, match=r"Cannot start ebpf.*Cannot start strace"):
        diag.attach(ticker.pid)


@pytest.mark.live
def test_auto_falls_back_and_says_why():
    require_tracers()
    command = [*WITHOUT_PRIVILEGES, *DIAG, "run", "--format=json", "--", "true"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert json.loads(run.stdout)["capture"]["backend"] == "strace"
    assert "refuses eBPF" in run.stderr
    assert "slows a busy daemon" in run.stderr


@pytest.mark.live
def test_the_python_interface(backend):
    with started(python(AT_ITS_LIMIT)) as process:
        diagnosis = diag.attach(process.pid, duration=1, backend=backend)
    assert "fd-limit" in [finding.id for finding in diagnosis.findings]
    assert (diagnosis.pid, diagnosis.capture.backend) == (process.pid, backend)


@pytest.mark.parametrize("redaction", [[], ["--redact"]])
@pytest.mark.live
def test_a_saved_capture_gives_the_same_diagnosis(tmp_path, redaction):
    require_tracers()
    with started(python(AT_ITS_LIMIT)) as process:
        live = report_of("attach", process.pid, "-d1", "--save", tmp_path / "saved", *redaction)
    later = report_of("analyze", tmp_path / "saved")
    assert [each["key"] for each in later["findings"]] == [each["key"] for each in live["findings"]]
    assert live["findings"]
    assert later["syscalls"] == live["syscalls"]
    assert (later["capture"]["host"] == os.uname().nodename) == (not redaction)


@pytest.mark.live
def test_run_keeps_the_commands_output_out_of_the_report(backend):
    run = run_diag("run", "--backend", backend, "--format=json", "sh", "-c", "echo hello; exit 4")
    assert json.loads(run.stdout)["syscalls"]["execve"]["calls"] == 1
    assert "hello\n" in run.stderr
    assert "exited with status 4" in run.stderr


@pytest.mark.parametrize("script", ["exec sleep 99", "sleep 99 &"], ids=["itself", "its child"])
@pytest.mark.live
def test_run_leaves_a_daemon_running_and_names_it(backend, script):
    quiet = f"exec >/dev/null 2>&1; {script}"
    run = run_diag("run", "--backend", backend, "--duration=2", "--", "sh", "-c", quiet)
    daemon = psutil.Process(int(re.search(r"left running as pid (\d+)", run.stderr)[1]))
    try:
        assert (daemon.name(), tracer_of(daemon.pid)) == ("sleep", 0)
        wait_for(lambda: daemon.status() == psutil.STATUS_SLEEPING, "it to sleep on")
    finally:
        daemon.send_signal(signal.SIGKILL)


@pytest.mark.live
def test_run_reports_a_file_that_the_kernel_cannot_execute(tmp_path):
    require_tracers()
    (tmp_path / "script").write_text("#!/no/such/interpreter\n")
    (tmp_path / "script").chmod(0o755)
    assert_refused(run_diag("run", "--backend=strace", tmp_path / "script"), "Cannot run")


@pytest.mark.live
def test_run_starts_nothing_that_it_cannot_trace(tmp_path):
    require_tracers()
    command = [*WITHOUT_PRIVILEGES, *DIAG, "run", "--backend=ebpf", "touch", tmp_path / "ran"]
    assert_refused(subprocess.run(command, capture_output=True, text=True), "eBPF")
    assert not (tmp_path / "ran").exists()


@pytest.mark.live
def test_progress_shows_on_a_terminal_only(ticker):
    require_tracers()
    command = [*DIAG, "attach", str(ticker.pid), "--duration=1", "--backend=strace"]
    screen, terminal = pty.openpty()
    shown = b""
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "80"}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=terminal, env=environment):
        os.close(terminal)
        with contextlib.suppress(OSError):
            while more := os.read(screen, 4096):
                shown += more
    os.close(screen)
    assert re.search(rb"ticker \(pid \d+\).*/1 s, \d+ calls", shown)
    assert b"Ctrl-C" not in subprocess.run(command, capture_output=True).stderr


@pytest.mark.live
def test_nothing_is_taken_from_places_that_others_control(ticker, tmp_path, backend):
    planted, alarm = tmp_path / "planted", tmp_path / "alarm"
    planted.mkdir()
    for module in ("bcc", "json", "ctypes", "socket", "select", "sitecustomize", "diag"):
        (planted / f"{module}.py").write_text(f"open({str(alarm)!r}, 'w')")
    for program in ("strace", "python3", "ausyscall", "modprobe", "tar", "sh"):
        (planted / program).write_text(f"#!/bin/sh\n: >{alarm}\n")
        (planted / program).chmod(0o755)
    for header in ("tasks.h", "calls.c"):
        (planted / header).write_text("#error planted")
    os.chown(planted, 65534, 65534)
    before = set(planted.iterdir())
    path = f".::{planted}:{os.environ['PATH']}"
    places = {"PATH": path, "TMPDIR": str(planted), "BCC_KERNEL_SOURCE": str(planted)}
    places["DIAG_EBPF_LOADER"] = "bcc"
    installed = Path(sys.executable).with_name("diag")
    command = [installed, "attach", str(ticker.pid), "-d0.5", "--backend", backend]
    run = subprocess.run(command, cwd=planted, env=os.environ | places, capture_output=True)
    assert run.returncode in (0, 3), run.stderr
    assert (alarm.exists(), set(planted.iterdir())) == (False, before)


@pytest.mark.live
def test_doctor_tries_both_back_ends():
    require_tracers()
    run = run_diag("doctor")
    assert run.returncode == 0
    assert [line.split()[:2] for line in run.stdout.splitlines()] == [
        [part, "ok"] for part in ("eBPF", "strace", "stacks")
    ]


@pytest.mark.live
def test_doctor_gives_the_command_for_what_is_missing():
    require_tracers()
    parts = f"/usr/lib/python3*/*-packages/bcc {COMPILED}"
    hide = f'for part in {parts}; do mount -t tmpfs none "$part"; done'
    command = [
        "unshare",
        "--mount",
        "sh",
        "-c",
        f'{hide}; PATH=/none exec "$@"',
        "sh",
        *DIAG,
        "doctor",
    ]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 2
    assert install_command("bcc") in run.stdout
    assert install_command("strace") in run.stdout


@pytest.mark.parametrize(
    ("release", "command"),
    [
        ({"ID": "ubuntu", "ID_LIKE": "debian"}, "apt install python3-bpfcc"),
        ({"ID": "rocky", "ID_LIKE": "rhel centos fedora"}, "dnf install python3-bcc"),
        ({"ID": "sles", "ID_LIKE": "suse"}, "zypper install python3-bcc"),
        ({"ID": "unheard-of"}, "use this distribution's package of bcc"),
    ],
)
def test_install_commands(release, command):
    assert install_command("bcc", release) == command


@pytest.mark.lab
def test_the_probe_loads_with_the_bcc_of_trixie(buffer):
    require_trixie()
    with Lab() as lab:
        host = lab.host("t", "127.0.1.1", system=TRIXIE)
        said = host.run(
            "env", f"DIAG_EBPF_BUFFER={buffer}", "DIAG_EBPF_LOADER=bcc", *DIAG, "doctor"
        ).stdout
    assert re.search(rf"eBPF +ok +bcc 0\.31\S*, {buffer} buffer", said), said


@pytest.mark.live
def test_run_names_the_holder_of_a_port_that_the_command_died_for():
    require_tracers()
    with socket.create_server(("127.0.0.1", 0)) as holder:
        program = f"import socket; socket.socket().bind({holder.getsockname()})"
        finding = report_of("run", "--backend=strace", "--", *python(program))["findings"][0]
    assert finding["id"] == "address-in-use"
    assert str(os.getpid()) in finding["summary"]
