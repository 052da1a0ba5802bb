"""Which standalone files --push takes. tests/standalone/test_push.py sends real ones."""

import sys

import pytest

from diag import DiagError
from diag._fleet import pushing
from diag._fleet.pushing import Push
from diag._fleet.ssh import Reply
from scripts.standalone.packing import OPENING


def standalone(path, machine):
    path.write_text(OPENING.format(machine, 1, 1, "build"))
    path.chmod(0o755)
    return path


def sent_to(machine, push):
    exchange = push.run([], ["check"])
    next(exchange)
    try:
        return exchange.send(Reply("cn1", status=0, stdout=b"Welcome\nLinux %s\n" % machine)).input
    except StopIteration:
        return None


def test_a_named_file_comes_first_then_its_own_then_those_beside_it(tmp_path, monkeypatch):
    own, beside = (
        standalone(tmp_path / "diag", "x86_64"),
        standalone(tmp_path / "diag-arm", "aarch64"),
    )
    named = standalone(tmp_path / "newer", "x86_64")
    monkeypatch.setitem(sys._xoptions, "diag_file", str(own))
    assert [sent_to(machine, Push()) for machine in (b"x86_64", b"aarch64")] == [own, beside]
    assert sent_to(b"x86_64", Push([named])) == named
    beside.chmod(0o777)
    assert sent_to(b"aarch64", Push()) is None


def test_with_none_it_says_where_to_get_one(tmp_path, monkeypatch):
    monkeypatch.setattr(pushing, "_CHECKOUTS_BUILDS", tmp_path)
    (tmp_path / "diag-0.1.0.rpm").write_text("something else")
    for named in ([], [tmp_path / "diag-0.1.0.rpm"], [tmp_path / "absent"]):
        with pytest.raises(DiagError) as error:
            Push(named)
        assert "scripts/build-standalone" in error.value.remedy
