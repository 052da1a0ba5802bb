import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from diag._live.target import find_target
from diag._watch.restarts import Succession
from tests.support import ROOT, require_programs, require_root, wait_for

pytestmark = pytest.mark.live

NAME = f"sleeper{os.getpid()}"


def executed(process):
    """The process, once it shows its arguments. Popen returns a moment before that."""
    wait_for(Path(f"/proc/{process.pid}/cmdline").read_text, "its arguments")
    return process


@pytest.fixture
def start(tmp_path):
    program = shutil.copy(shutil.which("sleep"), tmp_path / NAME)

    def start(argument="600", **options):
        process = cleanup.enter_context(
            subprocess.Popen(["sleep", argument], executable=program, **options)
        )
        cleanup.callback(process.kill)
        return executed(process)

    with ExitStack() as cleanup:
        yield start


def after_the_end_of(process, wanted=None):
    succession = Succession(find_target(process.pid), wanted or str(process.pid))
    process.kill()
    process.wait()
    return succession


def test_a_daemon_that_runs_under_an_alias_is_found_by_its_profiles_name(start, tmp_path):
    (tmp_path / "site.toml").write_text(f'name = "napd"\naliases = ["{NAME}"]\n')
    process = start()
    program = "from diag._live.target import find_target; print(find_target('napd').pid)"
    environment = os.environ | {"DIAG_PROFILES": str(tmp_path)}
    assert (
        int(subprocess.check_output([sys.executable, "-c", program], env=environment))
        == process.pid
    )


def test_the_same_command_started_again_is_the_successor(start):
    succession = after_the_end_of(start())
    assert succession.successor() is None
    again = start()
    assert succession.successor().pid == again.pid


def test_other_arguments_will_do_only_when_it_was_named(start):
    by_pid, by_name = after_the_end_of(start()), after_the_end_of(start(), NAME)
    other = start("601")
    assert by_pid.successor() is None
    assert by_name.successor().pid == other.pid


def test_the_same_program_under_another_name_is_the_successor(start, tmp_path):
    succession = after_the_end_of(start(), NAME)
    (link := tmp_path / "renamed").symlink_to(NAME)
    with subprocess.Popen([link, "601"]) as other, subprocess.Popen([link, "600"]) as again:
        executed(other), executed(again)
        successor = succession.successor()
        other.kill(), again.kill()
    assert successor.pid == again.pid


def test_another_instance_is_not_taken_for_it(start):
    start()
    assert after_the_end_of(start()).successor() is None


def test_it_does_not_guess_between_two(start):
    succession = after_the_end_of(start())
    start(), start()
    assert succession.successor() is None


def test_a_user_cannot_pose_as_the_daemon():
    require_root()
    command = ["sleep", f"600.{os.getpid()}"]
    with subprocess.Popen(command) as daemon:
        succession = after_the_end_of(executed(daemon))
    with subprocess.Popen(command, user=65534) as impostor:
        executed(impostor)
        successor = succession.successor()
        impostor.kill()
    assert successor is None


def test_a_stranger_with_the_same_pid_is_not_followed():
    require_root()
    require_programs("unshare")
    program = """if True:
        import subprocess, time
        from diag._live.proc.procfs import TICK
        from diag._live.target import find_target
        from diag._watch.restarts import Succession
        from tests.watch.test_restarts import executed
        daemon = executed(subprocess.Popen(["sleep", "600"]))
        time.sleep(2 * TICK)  # start times are whole ticks, and real pids never wrap within one
        target = find_target(daemon.pid)
        succession = Succession(target, str(daemon.pid))
        daemon.kill(), daemon.wait()
        with open("/proc/sys/kernel/ns_last_pid", "w") as last:
            last.write(str(daemon.pid - 1))
        stranger = executed(subprocess.Popen(["sleep", "601"]))
        print(stranger.pid == daemon.pid, target.is_running(), succession.successor())"""
    command = ["unshare", "--pid", "--fork", "--mount-proc", sys.executable, "-c", program]
    assert subprocess.check_output(command, cwd=ROOT, text=True) == "True False None\n"
