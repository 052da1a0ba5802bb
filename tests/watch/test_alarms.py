from dataclasses import replace

from diag import Confidence, Diagnosis, Evidence, Finding, Subject, Verdict
from diag._state.state import State
from diag._watch.alarms import MOST_STANDING, Alarms

WINDOW = 30


def finding(key, cause=None, *, line=None, **fields):
    return Finding(
        id=key,
        key=key,
        explained_by=cause,
        subject=Subject(),
        confidence=Confidence.LIKELY,
        summary=key,
        evidence=(Evidence(source="source", line=line, text="text"),),
        **fields,
    )


def changes(*windows, alarms=None):
    """For each window's findings (None if it was inconclusive), what appeared and cleared."""
    alarms, told = alarms or Alarms("daemon", WINDOW), []
    for number, findings in enumerate(windows):
        verdict = Verdict.PROBLEM if findings else Verdict.CLEAR
        diagnosis = Diagnosis(verdict=verdict, findings=tuple(findings or ()))
        if findings is None:
            diagnosis = replace(diagnosis, verdict=Verdict.INCONCLUSIVE)
        began, now = number * WINDOW, (number + 1) * WINDOW
        appeared = [f"+{each.key}" for each in alarms.raise_new(diagnosis, now)]
        cleared = [f"-{each.key}" for each in alarms.clear_old(diagnosis, State(), began, now)]
        told.append(" ".join(appeared + cleared))
    return told


FAULT, SYMPTOM = finding("fault"), finding("symptom", "fault")


def test_a_fault_is_told_once_as_it_comes_and_once_as_it_goes():
    assert changes([], [FAULT], [FAULT], [], []) == ["", "+fault", "", "-fault", ""]


def test_a_periodic_fault_does_not_flap():
    told = changes(*[[FAULT], [], [], []] * 20, *[[]] * 8)
    assert [each for each in told if each] == ["+fault", "-fault", "+fault", "-fault"]
    assert "-fault" in told[-8:]


def test_nothing_clears_on_a_window_that_cannot_tell():
    assert changes([FAULT], None, None, []) == ["+fault", "", "", "-fault"]


def test_a_symptom_goes_with_its_cause():
    told = changes([FAULT, SYMPTOM], [FAULT], [FAULT, SYMPTOM], [])
    assert told == ["+fault +symptom", "", "", "-fault -symptom"]


def test_a_symptom_that_outlasts_its_cause_stands_alone():
    alarms = Alarms("daemon", WINDOW)
    assert changes([FAULT, SYMPTOM], [finding("symptom")], alarms=alarms)[1] == "-fault"
    assert alarms.diagnosis.findings == (finding("symptom"),)


def test_a_cause_found_later_takes_over():
    alarms = Alarms("daemon", WINDOW)
    alarms.raise_new(Diagnosis(verdict=Verdict.PROBLEM, findings=(FAULT, SYMPTOM)), 1)
    deeper = (finding("deeper"), finding("fault", "deeper"))
    assert alarms.raise_new(Diagnosis(verdict=Verdict.PROBLEM, findings=deeper), 2) == deeper[:1]
    assert alarms.diagnosis.findings == (*deeper, finding("symptom", "deeper"))


def test_a_fault_that_is_over_is_news_only_if_it_was_seen_live():
    assert changes([finding("logged", line=7, ongoing=False)]) == [""]
    assert changes([finding("seen", ongoing=False)]) == ["+seen"]


def test_the_findings_that_stand_are_bounded():
    alarms = Alarms("daemon", WINDOW)
    changes([finding(f"fault{number}") for number in range(1000)], alarms=alarms)
    assert len(alarms.diagnosis.findings) == MOST_STANDING
