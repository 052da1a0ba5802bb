"""How `diag watch` reports: text and JSON as a log of changes, other formats kept current."""

import json
import time
from dataclasses import asdict, replace

from diag._cli.capturing import warn
from diag._cli.reporting import Reporting
from diag._model.diagnosis import Diagnosis, Verdict
from diag._model.errors import DiagError
from diag._report import Format
from diag._report.json import to_document
from diag._report.output import write_err
from diag._report.printable import printable
from diag._watch.alarms import Change, Events

REFRESH = 10.0  # seconds between writes of a file in which no finding has changed
_WORDS = {"leads_appeared": "LEAD", "leads_cleared": "LEAD GONE", "passed": "PAST"}


class Journal:
    def __init__(self, reporting: Reporting, at_first: Diagnosis) -> None:
        self._reporting = reporting
        self._is_log = reporting.format in (Format.TEXT, Format.JSON)
        self._refreshed = float("-inf")
        self._complaint = ""
        if self._is_log:  # a path that will not do is refused now, not at the fault
            self._write("")
        elif reporting.output:
            self._write(reporting.render(at_first))

    def tell(self, news: str) -> None:
        warn(news)

    def changed(self, change: Change) -> bool:
        if self._is_log:
            entry = self._json if self._reporting.format is Format.JSON else self._text
            report = entry(change)
        else:
            report = self._reporting.render(change.diagnosis)
        return self._write_or_show(report)

    def _write_or_show(self, report: str) -> bool:
        try:
            return self._write(report)
        except DiagError as error:  # the fault may be that very disk
            self._complain(error)
            write_err(report)
            return True

    def stands(self, diagnosis: Diagnosis) -> None:
        is_kept_current = self._reporting.output and not self._is_log
        if is_kept_current and time.monotonic() - self._refreshed >= REFRESH:
            self._refreshed = time.monotonic()
            self._refresh(diagnosis)

    def finish(self, diagnosis: Diagnosis, worst: Diagnosis | None) -> None:
        if self._reporting.format is Format.TEXT:
            ending = _ending(self._reporting.shareable(diagnosis), worst)
            self._write_or_show(f"{_stamp(time.time())}  END  {printable(ending)}\n")
        elif not self._is_log and (self._reporting.output or not worst):
            self._refresh(diagnosis)

    def _refresh(self, diagnosis: Diagnosis) -> None:
        try:
            self._write(self._reporting.render(diagnosis))
        except DiagError as error:
            self._complain(error)

    def _complain(self, error: DiagError) -> None:
        if error.message != self._complaint:
            self.tell(error.message)
        self._complaint = error.message

    def _keys(self, events: Events) -> dict[str, tuple[str, ...]]:
        """The keys as the report has them, since a key may hold a host's name."""
        is_redacted = self._reporting.redact
        return asdict(self._reporting.redactor.applied_to(events) if is_redacted else events)

    def _json(self, change: Change) -> str:
        document = to_document(self._reporting.shareable(change.diagnosis))
        saved = str(change.saved) if change.saved else None
        document |= self._keys(change.events) | {"time": change.time, "saved": saved}
        return json.dumps(document) + "\n"

    def _text(self, change: Change) -> str:
        news = _news(change)
        report = f"\n{self._reporting.render(news)}\n" if news else ""
        events = [
            f"{_WORDS.get(kind, kind.upper())}  {key}"
            for kind, keys in self._keys(change.events).items()
            for key in keys
        ]
        events += [f"SAVED  {change.saved}"] if change.saved else []
        return "".join(f"{_stamp(change.time)}  {printable(each)}\n" for each in events) + report

    def _write(self, report: str) -> bool:
        path = self._reporting.output
        if path and self._is_log:
            try:  # opened each time, so that it can be rotated
                with path.open("a", encoding="utf-8") as log:
                    log.write(report)
            except OSError as error:
                message = f"Cannot write the report to {path}: {error.strerror}."
                raise DiagError(message, "Give another --output.") from None
        elif not self._reporting.write(report):
            return False
        self._complaint = ""
        return True


def _news(change: Change) -> Diagnosis | None:
    """The diagnosis with only the causes that are new or worse, and the new leads."""
    whole, events = change.diagnosis, change.events
    causes = {each.key for each in change.new_causes}
    causes |= {f.explained_by or f.key for f in whole.findings if f.key in events.worsened}
    findings = tuple(f for f in whole.findings if (f.explained_by or f.key) in causes)
    leads = tuple(lead for lead in whole.leads if lead.key in events.leads_appeared)
    if not (findings or leads):
        return None
    verdict = Verdict.PROBLEM if findings else Verdict.INCONCLUSIVE
    return replace(whole, verdict=verdict, findings=findings, leads=leads, past=(), inputs=())


def _ending(diagnosis: Diagnosis, worst: Diagnosis | None) -> str:
    if diagnosis.findings:
        sentences = [f"Still standing: {', '.join(each.key for each in diagnosis.findings)}."]
    else:
        sentences = ["No fault stands." if worst and worst.findings else "No fault appeared."]
    if diagnosis.leads:
        sentences.append(f"Leads that stand: {', '.join(each.key for each in diagnosis.leads)}.")
    elif worst and not worst.findings:
        sentences.append("A lead came and went.")
    if diagnosis.verdict is Verdict.INCONCLUSIVE:
        sentences += diagnosis.notes
    return " ".join(sentences)


def _stamp(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))
