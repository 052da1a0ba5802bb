"""Turns a suspect into the public record, with the daemon's own advice."""

from collections.abc import Iterable

from diag._daemons import advice_for, restart_cost_of
from diag._daemons.advice import Advice, Step, as_steps, with_cost
from diag._diagnose.ranking import Suspect
from diag._diagnose.situation import Situation, situation_of
from diag._diagnose.templates import command, sentence
from diag._model.calls import Call
from diag._model.diagnosis import Evidence, Finding, Severity, StackFrame
from diag._rules.cause import Cause, Fault, Quote, Urgency
from diag._state.state import State
from diag._state.trackers.cluster import Cluster
from diag._state.trackers.config import Config
from diag._state.trackers.log_errors import LogErrors

LONGEST_QUOTE = 1000
MOST_SETTINGS = 2


def evidence_of(state: State, quotes: Iterable[Quote]) -> tuple[Evidence, ...]:
    """Each quote once, and after a message's first line its others."""
    further = state[LogErrors].further_lines
    whole = (each for quote in quotes for each in (quote, *map(Quote, further(quote.record))))
    return tuple(dict.fromkeys(map(to_evidence, whole)))


def to_evidence(quote: Quote) -> Evidence:
    record = quote.record
    call = record if isinstance(record, Call) else None
    text = record.text.strip()
    return Evidence(
        source=record.source.name,
        line=None if record.source.live else record.line,
        text=text if len(text) <= LONGEST_QUOTE else f"{text[: LONGEST_QUOTE - 3]}...",
        remark=quote.remark,
        time=record.time,
        thread=(call.tid or None) if call else None,
        duration=call.duration if call else None,
        stack=tuple(StackFrame(**frame._asdict()) for frame in (call.stack if call else ())),
    )


def to_finding(
    state: State, suspect: Suspect, explained_by: str | None, severity: Severity
) -> Finding:
    cause, fault = suspect.cause, suspect.fault
    situation = situation_of(state, fault)
    advice, values = _fitting_advice(cause, fault, situation), situation.values
    commands = (command(step.text, values) for step in advice.confirm)
    context = [] if explained_by else _context(state, fault, advice)
    return Finding(
        id=cause.id,
        key=suspect.key,
        explained_by=explained_by,
        subject=fault.subject,
        confidence=fault.confidence,
        summary=(explained_by and fault.as_symptom) or fault.summary,
        evidence=evidence_of(state, [*fault.evidence, *context]),
        details=(*fault.details, *(sentence(step.text, values) for step in advice.details)),
        confirm=tuple(dict.fromkeys(filter(None, commands))),
        fix=tuple(dict.fromkeys(sentence(step.text, values) for step in advice.fix)),
        ongoing=fault.urgency < Urgency.QUIET,
        severity=severity,
    )


def _context(state: State, fault: Fault, advice: Advice) -> list[Quote]:
    """The settings that the fix is about, and the listed job that the fault is about."""
    settings = filter(None, (state[Config].setting(name.text) for name in advice.settings))
    quotes = [Quote(row, "the setting") for row in settings][:MOST_SETTINGS]
    if fault.subject.job and (job := state[Cluster].job(fault.subject.job)):
        quotes.append(Quote(job, "the job"))
    cited = {(q.record.source, q.record.line, q.record.text) for q in fault.evidence}
    return [q for q in quotes if (q.record.source, q.record.line, q.record.text) not in cited]


def _fitting_advice(cause: Cause, fault: Fault, situation: Situation) -> Advice:
    """The steps whose conditions hold. The cause's own fix stands only where no other does."""

    def fitting(*lists: Iterable[str | Step]) -> tuple[Step, ...]:
        return tuple(step for steps in lists for step in as_steps(steps) if situation.allows(step))

    daemon = fault.subject.process
    own = advice_for(daemon, cause.id)
    fix = fitting(fault.fix, own.fix) or fitting(cause.fix)
    cost = fitting(restart_cost_of(daemon)) or fitting(restart_cost_of(None))
    return Advice(
        details=fitting(own.details),
        confirm=fitting(own.confirm, fault.confirm or cause.confirm),
        fix=with_cost(fix, cost) if "running" in situation.values else fix,
        settings=fitting(own.settings) if fitting(own.fix) else (),
    )
