import json

import pytest

import diag
from tests.support import CAPTURES, ids


@pytest.mark.parametrize("case", sorted(CAPTURES.glob("*/case.json")), ids=lambda p: p.parent.name)
def test_capture_gets_its_diagnosis(case):
    expected = json.loads(case.read_text())["expect"]["all"]
    diagnosis = diag.analyze(case.parent / "input")
    if not expected["first"]:
        assert (diagnosis.verdict, diagnosis.findings) == (diag.Verdict.CLEAR, ())
        return
    first = diagnosis.findings[0]
    symptoms = {each.id for each in diagnosis.findings if each.explained_by == first.key}
    assert first.id in expected["first"]
    assert symptoms >= set(expected.get("symptoms", ()))
    assert not set(ids(diagnosis)) & set(expected.get("never", ()))
    assert all(name in first.summary for name in expected.get("names", ()))
    assert first.fix
    assert first.evidence


def test_python_callers_can_narrow_by_time():
    log = CAPTURES / "slurm-state-full/input/slurmctld.log"
    assert ids(diag.analyze(log)) == ["disk-full"]
    assert ids(diag.analyze(log, until="2026-12-25 11:47:43")) == []
