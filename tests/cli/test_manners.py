import fcntl
import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress

import pytest
import typer

from diag._causes import catalogue
from diag._cli import build
from diag._cli.reporting import Reporting
from diag._model.errors import DiagError
from diag._report import Format
from diag._report.catalogue import explanation, page
from diag._report.layout import Pen
from diag._report.output import write_file
from tests.report.samples import FULL_DISK, SICK
from tests.support import DIAG, report_of, run_diag


@pytest.fixture
def trace(tmp_path):
    (tmp_path / "trace").write_text(FULL_DISK)
    return tmp_path / "trace"


def with_stdout(stdout, *arguments, **options):
    command = [*DIAG, *map(str, arguments)]
    return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True, **options)


def on_a_terminal(*arguments, **variables):
    ours, theirs = pty.openpty()
    with_stdout(theirs, *arguments, env=os.environ | {"TERM": "xterm", "NO_COLOR": ""} | variables)
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as terminal, suppress(OSError):
        while more := terminal.read(4096):
            shown += more
    return shown


def test_version():
    assert run_diag("--version").stdout.startswith("diag 0.")


def test_every_command_has_examples_in_its_help():
    for name, command in typer.main.get_command(build()).commands.items():
        assert f"diag {name}" in command.epilog, name
    assert "\n  diag explain self-message-loop  " in run_diag("explain", "--help").stdout


@pytest.mark.parametrize(
    ("words", "offer"),
    [("diag expl", "explain"), ("diag analyze --ignore disk-f", "disk-full")],
)
def test_the_shell_completes(words, offer):
    request = {"COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
    run = run_diag(env=os.environ | request | {"_DIAG_COMPLETE": "complete_bash"})
    assert run.stdout.split() == [offer]


def test_colour_only_on_a_terminal_and_not_with_no_color(trace):
    assert b"\x1b[1;31mCAUSE" in on_a_terminal("analyze", trace)
    assert b"\nCAUSE" in on_a_terminal("analyze", trace, NO_COLOR="1")
    assert "\x1b" not in run_diag("analyze", trace).stdout


def test_ignoring_by_id_and_by_key(trace):
    key = report_of("analyze", trace)["findings"][0]["key"]
    for name in ("disk-full", key):
        report = report_of("analyze", trace, "--ignore", name)
        assert report["findings"] == []
        assert any(key in note for note in report["notes"])


def test_a_misspelt_id_is_refused_with_a_suggestion(trace):
    for run in (
        run_diag("analyze", trace, "--ignore", "disk-ful"),
        run_diag("explain", "disk-ful"),
    ):
        assert (run.returncode, run.stdout) == (2, "")
        assert "Did you mean disk-full?" in run.stderr


def test_min_confidence(tmp_path):
    (tmp_path / "t").write_text(
        "poll([{fd=7, events=POLLIN}], 1, 9) = 1 ([{fd=7, revents=POLLHUP}])\n" * 8
    )
    (finding,) = report_of("analyze", tmp_path)["findings"]
    assert report_of("analyze", tmp_path, "--min-confidence", finding["confidence"])["findings"]
    assert not report_of("analyze", tmp_path, "--min-confidence", "confirmed")["findings"]


def test_every_cause_is_explained():
    listing, manual = run_diag("explain").stdout, page()
    assert max(map(len, listing.splitlines())) <= 80
    for id, cause in catalogue().items():
        assert f"  {id} " in listing
        assert f"\n### {id}\n" in manual
        assert "Fix  " in explanation(cause, Pen())
    assert run_diag("explain", "disk-full:space").stdout.startswith("disk-full\n")
    assert run_diag("explain", "--format", "markdown").stdout == manual


def test_an_explanation_has_the_fix_for_each_case_but_no_stand_in():
    munge, lock = (explanation(catalogue()[id], Pen()) for id in ("munge-down", "file-lock-wait"))
    assert "systemctl start munge" in munge
    assert "diag attach munged" in munge
    assert "ps -fp {holder}" in lock
    assert "Find the holder" not in lock


@pytest.mark.parametrize("arguments", [["absent\x1b[2J\u202e"], ["-", "--bad\x1b[2J\u202e"]])
def test_an_error_passes_no_escape_and_is_unknown_to_nagios(arguments):
    run = run_diag("analyze", *arguments)
    assert (run.returncode, run.stdout) == (2, "")
    assert run.stderr.startswith("diag: ")
    assert run.stderr.replace("\n", "").isprintable()
    plugin = run_diag("analyze", *arguments, "--format", "nagios")
    assert (plugin.returncode, plugin.stdout[:15]) == (3, "DIAG UNKNOWN - ")


def test_nagios_has_its_own_exit_status(trace):
    assert run_diag("analyze", trace, "--format=nagios").returncode == 2


def test_an_internal_error_is_not_taken_for_a_problem(trace):
    broken = "import diag._diagnose as d; d.conclude = None; import diag.__main__"
    run = subprocess.run([sys.executable, "-c", broken, "analyze", trace], capture_output=True)
    assert run.returncode == 2
    assert run.stderr.startswith(b"diag: Internal error at ")


def test_a_closed_pipe_is_quiet_and_keeps_the_status(trace):
    reader, writer = os.pipe()
    os.close(reader)
    runs = [with_stdout(writer, *words) for words in (["analyze", trace], ["explain"], ["--help"])]
    os.close(writer)
    assert [(run.returncode, run.stderr) for run in runs] == [(1, ""), (0, ""), (0, "")]


def test_ctrl_c_gives_no_traceback():
    pipes = dict.fromkeys(["stdin", "stderr"], subprocess.PIPE)
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen([*DIAG, "analyze", "-"], preexec_fn=restore, **pipes) as diag:
        # More than the pipe holds, so diag is reading when this returns.
        diag.stdin.write(b"getpid() = 1\n" * (fcntl.fcntl(diag.stdin, fcntl.F_GETPIPE_SZ) // 10))
        diag.stdin.flush()
        diag.send_signal(signal.SIGINT)
        assert (diag.wait(60), diag.stderr.read()) == (130, b"")


@pytest.mark.parametrize("encoding", ["ascii", "latin-1", "utf-8"])
def test_any_encoding(tmp_path, encoding):
    (tmp_path / os.fsdecode(b"tr\xff")).write_bytes(FULL_DISK.replace("state", "é日").encode())
    locale = os.environ | {"PYTHONIOENCODING": encoding, "LC_ALL": "C", "PYTHONUTF8": "0"}
    run = run_diag("analyze", tmp_path, env=locale, encoding=encoding)
    assert (run.returncode, run.stderr) == (1, "")
    assert "/var/spool/é日".encode(encoding, "backslashreplace").decode(encoding) in run.stdout


def test_a_full_disk_and_an_unwritable_file_are_clear_errors(trace):
    with open("/dev/full", "w") as full:
        runs = [with_stdout(full, "analyze", trace)]
    runs += [run_diag("analyze", trace, "-o", path) for path in ("/dev/full", trace / "report")]
    assert [run.returncode for run in runs] == [2, 2, 2]
    assert runs[0].stderr.startswith("diag: Cannot write the report: No space left on device.")
    assert runs[1].stderr.startswith("diag: Cannot write the report to /dev/full: No space")
    assert "Not a directory" in runs[2].stderr


def test_a_live_diagnosis_is_printed_when_it_cannot_be_written(tmp_path, capsys):
    with pytest.raises(DiagError, match="Cannot write the report"):
        Reporting(format=Format.JSON, output=tmp_path / "absent/report").deliver(SICK)
    assert json.loads(capsys.readouterr().out)["findings"][0]["id"] == "self-message-loop"


def test_a_file_is_replaced_in_one_step_and_keeps_its_mode(tmp_path):
    path = tmp_path / "diag.prom"
    path.write_text("old")
    path.chmod(0o640)
    with path.open() as reader:
        write_file(path, "new")
        assert reader.read() == "old"
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o640)
    assert os.listdir(tmp_path) == ["diag.prom"]


def test_a_write_that_fails_half_way_leaves_the_old_file(trace):
    old = trace.with_name("report")
    old.write_text("old")
    limited = ["sh", "-c", 'ulimit -f 1; exec "$@"', "sh", *DIAG]
    run = subprocess.run(
        [*limited, "analyze", trace, "--format=html", "-o", old], capture_output=True
    )
    assert (run.returncode, old.read_text()) == (2, "old")
    assert sorted(os.listdir(trace.parent)) == ["report", "trace"]
