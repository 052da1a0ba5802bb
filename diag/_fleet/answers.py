"""What a node's reply amounts to. Anything short of a whole, consistent report is no answer."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from diag._fleet.ssh import Cut, Reply
from diag._model.diagnosis import (
    Confidence,
    Diagnosis,
    Entry,
    Finding,
    Lead,
    NodeState,
    Severity,
    Verdict,
)
from diag._model.errors import CANNOT_WORK
from diag._model.secrets import without_secrets
from diag._report.json import from_document

OWN_NAME = "NODE"  # stands for a node's name where nodes are compared
NO_DIAG = "(see --remote-command and --push)"
TOO_OLD = "its diag is too old for `check`; upgrade it, or give `diag fleet` a daemon's name"
LONGEST_REASON = 300
LAST_ERRORS = 4096  # bytes at the end of standard error in which the reason is looked for
SSH_FAILED, NOT_FOUND = 255, 127

# Thousands of answers are held at once, so the rest of a report is dropped.
_KEPT = (
    "schema",
    "verdict",
    "findings",
    "leads",
    "past",
    "notes",
    "capture",
    "configuration",
    "daemons",
    "addresses",
    "not_running",
)
_REPORT_START = re.compile(r'\{\s*"schema"')
_NO_PRIVILEGE = re.compile(r"\broot\b(?![/@])|permission|not permitted|privilege", re.IGNORECASE)
_NOT_RUNNING = re.compile(r"No process is called |Process N has exited|.* exited before diag could")
_NO_CHECK = re.compile(r"No such command \W?check\b")
_SUDO_REFUSED = re.compile(r"sudo(-rs)?: |.* is not (in the sudoers file|allowed to)")
_SSH_CHATTER = re.compile(r"Warning: Permanently added|Connection (to|closed by|reset by) \S+ port")
_ADDRESS = re.compile(
    r"\b\d+(\.\d+){3}\b|\b(?!\d\d?:\d\d:\d\d(?![:\w]))[\da-f]{1,4}(:[\da-f]{0,4}){2,7}\b"
)
_PID = re.compile(r"(?<=\b[Pp][Ii][Dd] )\d+|(?<=\b[Pp]rocess )\d+")

_VERDICTS = (NodeState.PROBLEM, NodeState.INCONCLUSIVE, NodeState.CLEAR)


@dataclass(frozen=True, slots=True)
class Answer:
    node: str
    daemon: str  # empty if the node ran `check`
    state: NodeState
    reason: str = ""  # for its state, in words that equal failures share
    diagnosis: Diagnosis | None = None
    is_old: bool = False  # its diag knows no leads, past or severity
    scheduler_state: str = ""

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.diagnosis.findings if self.diagnosis else ()

    @property
    def leads(self) -> tuple[Lead, ...]:
        return self.diagnosis.leads if self.diagnosis else ()

    @property
    def past(self) -> tuple[Finding, ...]:
        return self.diagnosis.past if self.diagnosis else ()

    @property
    def is_not_running(self) -> bool:
        is_reported = self.diagnosis and self.diagnosis.not_running
        return bool(is_reported or _NOT_RUNNING.match(self.reason))

    @property
    def lacks_diag(self) -> bool:
        """Whether it has none, or none that knows the command."""
        return self.state is NodeState.FAILED and self.reason.endswith((NO_DIAG, TOO_OLD))

    def with_findings(self, findings: Sequence[Finding]) -> "Answer":
        assert self.diagnosis
        otherwise = NodeState.INCONCLUSIVE if self.leads else NodeState.CLEAR
        state = NodeState.PROBLEM if findings else otherwise
        diagnosis = replace(self.diagnosis, findings=tuple(findings))
        if self.state not in _VERDICTS:  # the findings are the controller's
            return replace(self, diagnosis=diagnosis)
        return replace(self, state=state, diagnosis=diagnosis)


@dataclass(frozen=True)
class Filter:
    """What to leave out. The nodes apply it too, but know no key or finding of the fleet's."""

    ignore: Sequence[str] = ()
    min_confidence: Confidence = Confidence.POSSIBLE

    def options(self) -> list[str]:
        ignored = [f"--ignore={key}" for key in self.ignore]
        return [*ignored, f"--min-confidence={self.min_confidence.value}"]

    def hides(self, finding: Finding) -> bool:
        ignored = not {finding.id, finding.key, finding.explained_by}.isdisjoint(self.ignore)
        return ignored or finding.confidence.level < self.min_confidence.level

    def applied(self, answer: Answer) -> Answer:
        if not answer.diagnosis or self == Filter():
            return answer
        leads = tuple(lead for lead in answer.leads if lead.key not in self.ignore)
        past = tuple(fault for fault in answer.past if not self.hides(fault))
        answer = replace(answer, diagnosis=replace(answer.diagnosis, leads=leads, past=past))
        hidden = {finding.key for finding in answer.findings if self.hides(finding)}
        kept = [f for f in answer.findings if hidden.isdisjoint((f.key, f.explained_by))]
        return answer.with_findings(kept) if hidden else answer


# What a scheduler's folder may declare as COMPARISON. It gives the answers with the findings that
# no node can make alone, and notes.
Comparison = Callable[[Sequence[Answer], Filter], tuple[list[Answer], list[str]]]


def answer_in(reply: Reply, daemon: str) -> Answer:
    if isinstance(reply.status, Cut):
        return Answer(reply.node, daemon, *reply.status.value)
    try:
        diagnosis, is_old = _report_in(reply, is_check=not daemon)
    except (ValueError, RecursionError) as error:
        state, reason = _failure(reply, str(error))
        return Answer(reply.node, daemon, state, generalised(reason, reply.node))
    return answer_of(reply.node, daemon, diagnosis, is_old=is_old)


def answer_of(node: str, daemon: str, diagnosis: Diagnosis, *, is_old: bool = False) -> Answer:
    findings = map(_graded, diagnosis.findings) if is_old else diagnosis.findings
    diagnosis = replace(
        diagnosis,
        findings=tuple(_for_fleet(each, node) for each in findings),
        leads=tuple(_for_fleet(each, node) for each in diagnosis.leads),
        past=tuple(_for_fleet(f, node) for f in diagnosis.past if f.explained_by is None),
    )
    state = NodeState(diagnosis.verdict.value)
    return Answer(node, daemon, state, diagnosis=diagnosis, is_old=is_old)


def _graded(finding: Finding) -> Finding:
    """An old diag's finding with a severity, as far as its other fields tell."""
    return finding if finding.ongoing else replace(finding, severity=Severity.WARNING)


def _report_in(reply: Reply, *, is_check: bool) -> tuple[Diagnosis, bool]:
    """The diagnosis, and whether it is from a diag that knows no leads."""
    text = reply.stdout.decode(errors="replace")
    start = _REPORT_START.search(text)  # a login script may have printed first
    if not start:
        raise ValueError("there is none in its output")
    try:
        document, _ = json.JSONDecoder().raw_decode(text, start.start())
    except json.JSONDecodeError:
        raise ValueError("its JSON is cut short or damaged") from None
    diagnosis = from_document({key: document[key] for key in _KEPT if key in document})
    if is_check and "daemons" not in document:
        raise ValueError("it is not from `check`; its diag may be too old")
    if diagnosis.verdict.exit_status != reply.status:
        raise ValueError(f"it says {diagnosis.verdict.value}, with exit status {reply.status}")
    roots = {finding.key for finding in diagnosis.findings if finding.explained_by is None}
    orphans = {finding.explained_by for finding in diagnosis.findings} - roots - {None}
    if orphans or bool(roots) != (diagnosis.verdict is Verdict.PROBLEM):
        raise ValueError("its findings contradict it")
    if diagnosis.leads and diagnosis.verdict is Verdict.CLEAR:
        raise ValueError("its leads contradict it")
    return diagnosis, "leads" not in document


def _failure(reply: Reply, flaw: str) -> tuple[NodeState, str]:
    # ssh and sudo give one exit status for every failure, so their words have to be read.
    errors = reply.stderr[-LAST_ERRORS:].decode(errors="replace")
    lines = [line.strip() for line in errors.splitlines() if line.strip()]
    if reply.status == SSH_FAILED:
        if "banner exchange" in errors and "timed out" in errors:
            return NodeState.SLOW, "sshd took the connection and did not answer"
        said = [line for line in lines if not _SSH_CHATTER.match(line)] or lines or ["ssh failed"]
        return NodeState.UNREACHABLE, said[-1].removeprefix("ssh: ")
    last = lines[-1] if lines else ""
    if reply.status == NOT_FOUND or (reply.status == 1 and "not found" in last.lower()):
        return NodeState.FAILED, f"{last[-LONGEST_REASON // 2 :]} {NO_DIAG}".strip()
    if _NO_CHECK.search(errors):
        return NodeState.FAILED, TOO_OLD
    own = [number for number, line in enumerate(lines) if line.startswith("diag: ")]
    if reply.status == CANNOT_WORK and own:
        message = " ".join(lines[own[-1] :]).removeprefix("diag: ")
        is_gone = _NOT_RUNNING.match(_PID.sub("N", message))  # the rest quotes its log
        unprivileged = not is_gone and _NO_PRIVILEGE.search(message)
        return NodeState.UNPRIVILEGED if unprivileged else NodeState.FAILED, message
    if reply.status == 1 and (refusal := next(filter(_SUDO_REFUSED.match, lines), None)):
        return NodeState.UNPRIVILEGED, refusal
    if reply.status == 0 or reply.stdout.strip():
        return NodeState.GARBLED, f"no usable report: {flaw}"
    return NodeState.FAILED, f"exit status {reply.status}: {last or 'no output'}"


def _without_own_name(text: str, node: str) -> str:
    """The text with NODE for the name. A pattern for each node would be slow to compile."""
    if node not in text:
        return text
    return re.sub(r"[\w-]+(\.[\w-]+)*", lambda word: _renamed(word[0], node), text)


def _renamed(word: str, node: str) -> str:
    return OWN_NAME + word[len(node) :] if f"{word}.".startswith(f"{node}.") else word


def generalised(reason: str, node: str) -> str:
    """The text without what differs from node to node."""
    reason = _ADDRESS.sub("ADDRESS", _without_own_name(without_secrets(reason), node))
    return _PID.sub("N", reason)[:LONGEST_REASON]


def _for_fleet(entry: Entry, node: str) -> Entry:
    """The finding or lead with keys that compare across nodes, and evidence that names its own."""

    def general(key: str) -> str:
        id, colon, about = key.partition(":")
        return id + colon + _without_own_name(about, node)

    changes: dict[str, Any] = {
        "key": general(entry.key),
        "evidence": tuple(replace(e, source=f"{node}:{e.source}") for e in entry.evidence),
    }
    if isinstance(entry, Finding) and entry.explained_by:
        changes["explained_by"] = general(entry.explained_by)
    return replace(entry, **changes)
