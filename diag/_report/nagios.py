"""The report as a monitoring plugin gives it: a status line with figures, then the rest."""

import re
from enum import IntEnum

from diag._model.diagnosis import Diagnosis, Finding, Lead, Verdict
from diag._model.instructions import COMMAND
from diag._model.phrases import series
from diag._report import contents
from diag._report.printable import printable
from diag._report.shorten import shorten, with_times

WIDEST_QUOTE = 200
# `|` begins the figures, and some front ends show a plugin's output as HTML.
_INERT = str.maketrans({"|": "/", "<": "(", ">": ")"})


class Status(IntEnum):
    OK = 0
    WARNING = 1
    CRITICAL = 2
    UNKNOWN = 3


def status_of(diagnosis: Diagnosis) -> Status:
    if contents.is_critical(diagnosis):
        return Status.CRITICAL
    if diagnosis.verdict is Verdict.PROBLEM:
        return Status.WARNING
    return Status.OK if diagnosis.verdict is Verdict.CLEAR else Status.UNKNOWN


def inert(text: str) -> str:
    return printable(text).replace("->", " to ").translate(_INERT)


def failure(status: Status, message: str) -> str:
    return f"DIAG {status.name} - {inert(' '.join(message.split()))}\n"


def render(diagnosis: Diagnosis) -> str:
    line = f"DIAG {status_of(diagnosis).name} - {inert(_headline(diagnosis))}"
    rest = [
        f"Nodes {g.nodes}: {g.state.value} {contents.group_summary(g)}".rstrip()
        for g in diagnosis.nodes
    ]
    rest += (f"{name}: {state}, {more}" for name, state, more in contents.daemon_rows(diagnosis))
    rest += [line for finding in diagnosis.findings for line in _described(finding)]
    rest += (f"Lead: {_with_quote(lead)}" for lead in diagnosis.leads)
    rest += (f"Past {each.id}: {each.summary}" for each in contents.past_roots(diagnosis))
    rest += (f"Note: {note}" for note in diagnosis.notes)
    return "\n".join([f"{line} | {_figures(diagnosis)}", *map(inert, rest)]) + "\n"


def _headline(diagnosis: Diagnosis) -> str:
    """What the status is for."""
    urgent = {f.explained_by or f.key for f in diagnosis.findings if contents.is_urgent(f)}
    if diagnosis.not_running and not urgent:
        daemon = "On some nodes the daemon" if diagnosis.nodes else diagnosis.process
        daemon = series(d.name for d in diagnosis.daemons if d.pid is None) or daemon
        return f"{daemon} is not running"
    if causes := sorted(contents.roots(diagnosis), key=lambda cause: cause.key not in urgent):
        others = ", ".join(dict.fromkeys(finding.id for finding in causes[1:]))
        return f"{causes[0].id}: {causes[0].summary}" + (f" Also: {others}." if others else "")
    if diagnosis.nodes:
        return contents.headline(diagnosis)
    if diagnosis.leads:
        outcome = f"{contents.outcome(diagnosis)}: {_with_quote(diagnosis.leads[0])}"
    elif diagnosis.verdict is Verdict.CLEAR:
        outcome = contents.outcome(diagnosis) + contents.recovery(diagnosis)
    else:
        outcome = "too little was seen to tell"
    return ": ".join(filter(None, [contents.process_of(diagnosis), outcome]))


def _with_quote(lead: Lead) -> str:
    quotes = (shorten(text, WIDEST_QUOTE) for text in with_times(lead.evidence[:1]))
    return " ".join([lead.summary, *quotes])


def _described(finding: Finding) -> list[str]:
    if finding.explained_by:
        return [f"Symptom {finding.id}: {finding.summary}"]
    cause = f"Cause {finding.id} ({contents.grade(finding)}): {finding.summary}"
    return [cause, *(f"Fix: {COMMAND.sub(_if_inert, step)}" for step in finding.fix)]


def _if_inert(command: re.Match[str]) -> str:
    """The command as it is, or words: with a character changed it would do something else."""
    return command[0] if inert(command[0]) == command[0] else "(see the text report)"


def _figures(diagnosis: Diagnosis) -> str:
    counts, causes = diagnosis.syscalls.values(), len(contents.roots(diagnosis))
    figures = {
        "problems": causes,
        "symptoms": len(diagnosis.findings) - causes,
        "calls": sum(count.calls for count in counts),
        "errors": sum(count.errors for count in counts),
    }
    figures |= {f"nodes_{state.value}": n for state, n in contents.node_counts(diagnosis).items()}
    if diagnosis.capture:
        figures["lost"] = diagnosis.capture.lost
    seconds = [] if diagnosis.seconds is None else [f"seconds={diagnosis.seconds:.3f}s;;;0"]
    # Graphing tools store figures by position, so new ones go last.
    unnamed = {"leads": len(diagnosis.leads), "past": len(contents.past_roots(diagnosis))}
    return " ".join([*_counts(figures), *seconds, *_counts(unnamed)])


def _counts(figures: dict[str, int]) -> list[str]:
    return [f"{label}={value};;;0" for label, value in figures.items()]
