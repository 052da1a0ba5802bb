"""Runs the causes over the state and makes a diagnosis of what they find."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from diag._causes import catalogue
from diag._daemons import profile_named
from diag._diagnose.checkup import is_of_the_job, job_notes, tied_to_node
from diag._diagnose.courses import with_course
from diag._diagnose.findings import to_finding
from diag._diagnose.leads import clues_in, leads_of
from diag._diagnose.merging import merged, placed
from diag._diagnose.noise import routine_notes
from diag._diagnose.overflow import overflows
from diag._diagnose.overview import describe
from diag._diagnose.policies import policy_notes
from diag._diagnose.ranking import Suspect, gravest, ordered
from diag._diagnose.sufficiency import doubts, limits
from diag._diagnose.unread import unread_inputs
from diag._model.diagnosis import Confidence, Diagnosis, Finding, Severity, Verdict
from diag._model.payloads import discreet
from diag._model.records import Record
from diag._rules.cause import Urgency
from diag._rules.effects import Level
from diag._state.state import State


def diagnose(
    records: Iterable[Record],
    *,
    ignore: Collection[str] = (),
    min_confidence: Confidence = Confidence.POSSIBLE,
) -> Diagnosis:
    state = State()
    state.feed(records)
    return conclude(state, ignore=ignore, min_confidence=min_confidence)


def conclude(
    state: State,
    *,
    ignore: Collection[str] = (),
    min_confidence: Confidence = Confidence.POSSIBLE,
) -> Diagnosis:
    """The diagnosis so far. `ignore` holds ids or keys; a cause takes its symptoms with it."""
    suspects, broken = _suspects(state)
    findings: list[Finding] = []
    past: list[Finding] = []
    hidden, of_jobs = [], []
    for root, symptoms in ordered(merged(state, suspects, ignore)):
        if root.is_hidden(ignore, min_confidence):
            hidden.append(root.key)
            continue
        place = findings
        if root.is_over:
            place = past
            for symptom in symptoms:
                symptom.fault = replace(symptom.fault, urgency=Urgency.OVER)
        shown = [each for each in symptoms if not each.is_hidden(ignore, min_confidence)]
        severity = gravest([root, *shown])
        if place is findings and severity is Severity.JOB and _is_aside(state, root):
            of_jobs.append(f"Of some jobs, not of the service ({root.key}): {root.fault.summary}")
            continue
        place.append(to_finding(state, root, None, severity))
        place += (to_finding(state, symptom, root.key, symptom.severity) for symptom in shown)
    clues, broken_searches = clues_in(state, [suspect.fault for suspect in suspects])
    leads, on_leads = leads_of(state, clues, ignore)
    broken += broken_searches
    notes = [f"Left out as asked: {', '.join(hidden)}."] if hidden else []
    if findings:
        verdict = Verdict.PROBLEM
    else:
        reasons = doubts(state)
        verdict = Verdict.INCONCLUSIVE if leads or reasons or broken else Verdict.CLEAR
        notes += [*reasons, *limits(state), *policy_notes(state)]
        notes += [] if hidden else routine_notes(state)
    notes += job_notes(state)
    notes += unread_inputs(state.sources)
    notes += overflows(state, [suspect.fault for suspect in suspects])
    conclusion = Diagnosis(
        verdict=verdict,
        findings=tuple(findings),
        leads=leads,
        past=tuple(past),
        notes=(*broken, *of_jobs, *on_leads, *notes),
    )
    return discreet(describe(state, conclusion))


def _is_aside(state: State, of_jobs: Suspect) -> bool:
    """Whether the question was only how the service is. Lost work is never an aside."""
    if of_jobs.cause.level is Level.LOST_WORK:
        return False
    if state.checkup:
        return not is_of_the_job(state, of_jobs.fault)
    return bool(state.capture and profile_named(state.capture.process))


def _suspects(state: State) -> tuple[list[Suspect], list[str]]:
    suspects, broken = [], []
    for cause in catalogue().values():
        try:
            faults = [
                tied_to_node(state, with_course(state, fault)) for fault in cause.detect(state)
            ]
            suspects += [Suspect(cause, fault) for fault in placed(faults)]
        except Exception as error:  # one faulty rule must not lose the others' findings
            broken.append(f"The check for {cause.id} failed, which is a bug in diag: {error!r}")
    return suspects, broken
