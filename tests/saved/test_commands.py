"""Saving and reading through the commands."""

import gzip
import os
import shutil
import time

import pytest

import diag
from diag._diagnose import diagnose
from diag._readers import read_paths
from diag._readers.logs import stamps
from diag._saved import saving
from tests.support import CAPTURES, report_of, roots, run_diag


@pytest.fixture
def move_to_zone(monkeypatch):
    def settle():
        time.tzset()
        stamps.moment.cache_clear()  # they hold times as read in the zone before
        stamps._minute.cache_clear()

    def move(zone):
        monkeypatch.setenv("TZ", zone)
        settle()

    yield move
    monkeypatch.undo()
    settle()


@pytest.mark.parametrize("case", sorted(CAPTURES.glob("*/input")), ids=lambda p: p.parent.name)
def test_a_capture_gives_the_same_diagnosis_in_another_time_zone(case, tmp_path, move_to_zone):
    move_to_zone("EAST-5:30")
    original = diagnose(saving(read_paths([case]), tmp_path / "saved"))
    move_to_zone("WEST+7")
    assert diag.analyze(tmp_path / "saved") == original


def test_a_folder_can_be_bundled_into_itself(tmp_path):
    folder = shutil.copytree(CAPTURES / "mom-log-fd" / "input", tmp_path / "ticket")
    original = report_of("analyze", folder, "--save", folder / "z.diag")
    assert original == report_of("analyze", folder / "z.diag")
    assert original["findings"]


def test_evidence_is_not_overwritten_by_a_slip(tmp_path):
    mail = shutil.copy(next((CAPTURES / "mom-log-fd" / "input").iterdir()), tmp_path)
    size = os.path.getsize(mail)
    assert run_diag("analyze", mail, "--save", mail).returncode == 2
    assert os.path.getsize(mail) == size


def test_a_redacted_capture_has_no_address_or_credential(tmp_path):
    (tmp_path / "trace").write_text(
        'write(4, "MUNGE:AwQFAACzJx7Kq9:", 21) = 21\n'
        + 'connect(5, {sa_family=AF_INET, sin_port=htons(6817), sin_addr=inet_addr("10.9.8.7")}, 16) = -1 ECONNREFUSED (Connection refused)\n'
        * 30
    )
    run_diag("analyze", tmp_path / "trace", "--redact", "--save", tmp_path / "saved")
    content = gzip.decompress((tmp_path / "saved").read_bytes())
    assert b"10.9.8.7" not in content
    assert b"AwQFAACzJx7Kq9" not in content
    assert roots(diag.analyze(tmp_path / "saved")) == ["peer-unreachable"]


def test_a_corrupt_capture_is_never_clear(tmp_path):
    saved = tmp_path / "saved"
    healthy = diagnose(saving(read_paths([CAPTURES / "healthy-mom" / "input"]), saved))
    assert healthy.verdict is diag.Verdict.CLEAR
    saved.write_bytes(saved.read_bytes()[:-8] + bytes(8))  # its checksum
    assert diag.analyze(saved).verdict is diag.Verdict.INCONCLUSIVE
