"""How `diag watch` writes its events."""

from pathlib import Path

from diag import Diagnosis, Verdict
from diag._cli.journal import Journal
from diag._cli.reporting import Reporting
from diag._report import Format


def test_the_last_line_is_shown_if_its_disk_has_filled(capfd):
    clear = Diagnosis(verdict=Verdict.CLEAR)
    journal = Journal(Reporting(Format.TEXT, Path("/dev/full"), False, (), None), clear)
    journal.finish(clear, None)
    assert "END  No fault appeared." in capfd.readouterr().err
