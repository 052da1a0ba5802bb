import os

import pytest

from diag import DiagError, Diagnosis, Verdict
from diag._model.events import Remark
from diag._watch.alarms import Change, Events
from diag._watch.recorder import Recorder
from tests.watch.test_alarms import FAULT


def save(recorder, moment, size):
    change = Change(
        Diagnosis(verdict=Verdict.PROBLEM, findings=(FAULT,)), Events(appeared=(FAULT.key,)), moment
    )
    return recorder.save([Remark(os.urandom(size).hex())], change)


def test_the_oldest_captures_make_room_and_nothing_else_does(tmp_path):
    (tmp_path / "0-mine.diag").write_bytes(bytes(50_000))
    recorder = Recorder(tmp_path, 40_000, pytest.fail)
    paths = [save(recorder, moment, 10_000) for moment in range(8)]
    assert sorted(tmp_path.iterdir()) == [tmp_path / "0-mine.diag", *paths[-3:]]
    assert sum(path.stat().st_size for path in paths[-3:]) <= 40_000
    assert paths[-1].name == "19700101T000007Z-fault.diag"


def test_two_in_one_second_are_both_kept(tmp_path):
    recorder = Recorder(tmp_path / "new" / "folder", 40_000, pytest.fail)
    first, second = save(recorder, 0, 10), save(recorder, 0, 10)
    assert set(first.parent.iterdir()) == {first, second}
    assert first != second


def test_one_capture_cannot_pass_the_limit(tmp_path):
    warnings = []
    assert save(Recorder(tmp_path, 1000, warnings.append), 0, 10_000).stat().st_size <= 1000
    assert "limit on disk use" in warnings[0]


def test_a_folder_that_has_gone_is_a_warning(tmp_path):
    warnings = []
    recorder = Recorder(tmp_path / "saved", 1000, warnings.append)
    (tmp_path / "saved").rmdir()
    assert save(recorder, 0, 10) is None
    assert "was not saved" in warnings[0]


def test_a_link_is_refused(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path)
    with pytest.raises(DiagError, match="symbolic link"):
        Recorder(tmp_path / "link", 1000, pytest.fail)


def test_the_limit_holds_for_a_cause_with_a_digit_in_its_id(tmp_path):
    old = tmp_path / "19690101T000000Z-site-ipv6-down.diag"
    old.write_bytes(bytes(35_000))
    save(Recorder(tmp_path, 40_000, pytest.fail), 0, 10_000)
    assert not old.exists()
