"""A hint asks for a value in words: a stand-in in a command would be pasted as it is."""

import re

import pytest

from tests.support import run_diag


@pytest.mark.parametrize(
    ("arguments", "text", "hint"),
    [
        (["analyze", "-"], "getpid() = 7\n", "`diag attach`"),
        (["analyze", "-"], "", "strace"),
        (["attach", "no-such-daemon"], "", "`diag run --`"),
        (["attach", "99999999"], "", "name"),
    ],
)
def test_no_stand_in_is_printed(arguments, text, hint):
    run = run_diag(*arguments, input=text)
    said = " ".join((run.stdout + run.stderr).split())
    assert hint in said
    assert not re.search(r"\b(PID|PATH|PORT|NAME|COMMAND|FILE|HOST)\b", said)
