import pytest

WORK = 'read(4, "ab", 2) = 2\nwrite(5, "ab", 2) = 2\n' * 30
FORK = "clone(child_stack=NULL, flags=SIGCHLD) = 71\n"
LEAVES = "exit_group(0) = ?\n+++ exited with 0 +++\n"
TABLE = """
    % time     seconds  usecs/call     calls    errors syscall
    ------ ----------- ----------- --------- --------- ----------------
    100.00    0.400000           1    300000           read
"""


def notes_of(diagnosis):
    assert diagnosis.verdict == "inconclusive"
    return " ".join(diagnosis.notes)


@pytest.mark.parametrize("ending", [LEAVES, "exit_group(0) = ?\n"])
def test_a_parent_that_leaves_says_nothing_of_its_child(analyze, ending):
    assert "pid 71, was not traced" in notes_of(analyze(WORK + FORK + ending))


def test_a_child_that_was_waited_for_is_no_daemon(analyze):
    wait = "wait4(-1, [{WIFEXITED(s) && WEXITSTATUS(s) == 0}], 0, NULL) = 71\n"
    assert analyze(WORK + FORK + wait + LEAVES).verdict == "clear"


@pytest.mark.parametrize(
    "text",
    [
        f"close(3) = 0\n{LEAVES}",
        "05/01/24 09:00:00 **** condor_schedd (condor_SCHEDD) pid 70 EXITING WITH STATUS 0\n",
    ],
)
def test_nobody_is_told_to_attach_to_what_has_ended(analyze, text):
    notes = notes_of(analyze(text))
    assert "diag run" in notes
    assert "diag attach" not in notes


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (TABLE, "table of counts"),
        ("nanosleep({tv_sec=1, tv_nsec=0}, NULL) = 0\n" * 1200, "None of the 1,200 calls reads"),
    ],
    ids=["a table", "one thread"],
)
def test_many_calls_are_not_called_too_few(analyze, text, reason):
    notes = notes_of(analyze(text))
    assert reason in notes
    assert "too few" not in notes


@pytest.mark.parametrize(("ticks", "verdict"), [(1, "inconclusive"), (4, "clear")])
def test_an_idle_daemon_that_keeps_waking_is_clear_beside_its_log(analyze, ticks, verdict):
    log = "".join(f"[2024-05-01T09:00:{n:02}] sched: pass {n}\n" for n in range(40))
    wait = "45 09:01:{:02}.000000 epoll_pwait(7, [], 64, 2000, [], 8) = 0 <2.000000>\n"
    trace = "".join(wait.format(2 * n) for n in range(ticks))
    assert analyze({"log": log, "trace": trace}).verdict == verdict


def test_a_note_counts_the_unread_files_that_it_does_not_name(analyze):
    text = "getpid() = 7\n" + "0x1 ### 0x2 ;;\n" * 9
    assert "and 2 more was not understood" in " ".join(analyze(*[text] * 5).notes)
