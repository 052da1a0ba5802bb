"""Turns a suspect into the public record, with the daemon's own advice."""

import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import asdict

from diag._causes.cause import Quote, Urgency
from diag._daemons import advice_for
from diag._diagnose.ranking import Suspect
from diag._model.calls import Call
from diag._model.diagnosis import Evidence, Finding, StackFrame

LONGEST_QUOTE = 1000
_PLACEHOLDER = re.compile(r"(?<![%$])\{([a-z_]+)\}")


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


def to_finding(suspect: Suspect, explained_by: str | None) -> Finding:
    cause, fault = suspect.cause, suspect.fault
    advice = advice_for(fault.subject.process, cause.id)
    values = asdict(fault.subject) | fault.values
    return Finding(
        id=cause.id,
        key=suspect.key,
        explained_by=explained_by,
        subject=fault.subject,
        confidence=fault.confidence,
        summary=fault.summary,
        evidence=tuple(dict.fromkeys(map(to_evidence, fault.evidence))),
        details=(*fault.details, *filled(advice.details, values)),
        confirm=filled([*advice.confirm, *(fault.confirm or cause.confirm)], values),
        fix=filled([*fault.fix, *advice.fix] or cause.fix, values),
        ongoing=fault.urgency is not Urgency.OVER,
    )


def filled(templates: Iterable[str], values: Mapping[str, object]) -> tuple[str, ...]:
    """Values come from other people's text and root will paste them, so they are quoted."""

    def value(found: re.Match[str]) -> str:
        known = values.get(found[1])
        return found[1].upper() if known is None else shlex.quote(str(known))

    return tuple(dict.fromkeys(_PLACEHOLDER.sub(value, template) for template in templates))
