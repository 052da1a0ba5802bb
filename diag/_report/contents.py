"""The sentences and tables that several formats share, without their layout."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from diag._model.diagnosis import (
    CallCount,
    Confidence,
    Cycle,
    Diagnosis,
    Evidence,
    Finding,
    Input,
    NodeGroup,
    NodeState,
    Severity,
    StackFrame,
    Verdict,
)
from diag._model.events import UNTRACED
from diag._model.phrases import duration, plural, series, times

MOST_CALLS = 6
MOST_INPUTS = 16
MOST_LISTED = 12  # groups of nodes
SHORTEST_TIME = 0.001  # seconds; less is not mentioned
SMALLEST_SHARE = 0.01  # per cent
_START_UP = ("__libc_start", "__libc_init_first", "_start", "start_thread")
_ONLY_DIGITS = re.compile(r"[\d_-]+(?:\.\w+)*")  # but for its suffixes
BACKENDS = {"ebpf": "eBPF"}
_SEVERITIES = {
    Severity.CRITICAL: "critical",
    Severity.WARNING: "warning",
    Severity.JOB: "jobs only",
}
ON_LEADS = "What is failing and has no known cause, the most telling first."
ON_PAST = "Faults from which the evidence shows recovery."


class Table(NamedTuple):
    """The first column names a row, and the others are figures."""

    headers: Sequence[str]
    rows: Sequence[Sequence[str]]


def roots(diagnosis: Diagnosis) -> list[Finding]:
    return [finding for finding in diagnosis.findings if finding.explained_by is None]


def symptoms(diagnosis: Diagnosis, cause: Finding) -> list[Finding]:
    return [finding for finding in diagnosis.findings if finding.explained_by == cause.key]


def past_roots(diagnosis: Diagnosis) -> list[Finding]:
    return [finding for finding in diagnosis.past if finding.explained_by is None]


def process_of(diagnosis: Diagnosis) -> str:
    """What the report is about: a process or, from a check, a job or a host."""
    if diagnosis.job:
        return f"Job {diagnosis.job}"
    if diagnosis.capture and not (diagnosis.process or diagnosis.pid):
        return diagnosis.capture.host or ""
    pid = f"pid {diagnosis.pid}" if diagnosis.pid else ""
    return f"{diagnosis.process} ({pid})" if diagnosis.process and pid else diagnosis.process or pid


def outcome(diagnosis: Diagnosis) -> str:
    leads = plural(len(diagnosis.leads), "lead") if diagnosis.leads else ""
    if diagnosis.verdict is Verdict.PROBLEM:
        return f"{series(filter(None, [plural(len(roots(diagnosis)), 'problem'), leads]))} found"
    if diagnosis.verdict is Verdict.CLEAR:
        return "no known fault"
    return f"cannot tell, but {leads} found" if leads else "cannot tell"


def recovery(diagnosis: Diagnosis) -> str:
    """A clause to end a headline with; empty if nothing is in the past."""
    count = len(past_roots(diagnosis))
    return f"; {plural(count, 'earlier fault')} {'is' if count == 1 else 'are'} over" * bool(count)


def extent(diagnosis: Diagnosis) -> str:
    """How much was seen, as in "10 s, 1,204,113 calls (eBPF)"."""
    counts = diagnosis.syscalls or diagnosis.functions
    calls = sum(count.calls for count in counts.values())
    seconds = diagnosis.seconds or 0
    parts = [duration(seconds)] if seconds >= SHORTEST_TIME else []
    if capture := diagnosis.capture:
        parts += [f"{plural(calls, 'call')} ({BACKENDS.get(capture.backend, capture.backend)})"]
    elif calls:
        parts += [plural(calls, "call")]
    else:
        parts += [plural(sum(each.lines for each in diagnosis.inputs if not each.skipped), "line")]
    return ", ".join(parts)


def node_counts(diagnosis: Diagnosis) -> dict[NodeState, int]:
    """The number of nodes in every state if this is a fleet's report, else nothing."""
    groups, states = diagnosis.nodes, NodeState if diagnosis.nodes else ()
    return {state: sum(g.count for g in groups if g.state is state) for state in states}


def _fleet_headline(diagnosis: Diagnosis) -> str:
    counts = node_counts(diagnosis)
    total = sum(counts.values())
    unclear = total - counts[NodeState.CLEAR] - counts[NodeState.PROBLEM]
    result = outcome(diagnosis)
    if unclear:
        is_found = diagnosis.findings or diagnosis.leads
        result = f"{result}, and" if is_found else "no fault found, but"
        result += f" {plural(unclear, 'node')} gave no clear answer"
    return f"{' on '.join(filter(None, (process_of(diagnosis), plural(total, 'node'))))}: {result}"


def daemon_rows(diagnosis: Diagnosis) -> list[tuple[str, str, str]]:
    """A name, a state and the rest for each daemon, and then for the nodes that are listed."""
    rows = [
        (
            each.name,
            each.state.value,
            ", ".join(filter(None, (f"pid {each.pid}" if each.pid else "", each.summary))),
        )
        for each in diagnosis.daemons
    ]
    listed, rest = diagnosis.listed_nodes[:MOST_LISTED], diagnosis.listed_nodes[MOST_LISTED:]
    rows += [
        (plural(each.count, "node"), each.state, ": ".join(filter(None, (each.nodes, each.reason))))
        for each in listed
    ]
    if rest:
        count = plural(sum(each.count for each in rest), "node")
        rows.append((count, "others", f"for {plural(len(rest), 'more reason')}; see --format json"))
    return rows


def group_summary(group: NodeGroup) -> str:
    """What the scheduler says of some nodes, and what they answered."""
    listed = f"({group.scheduler_state})" if group.scheduler_state else ""
    return " ".join(filter(None, (listed, group.summary)))


def headline(diagnosis: Diagnosis) -> str:
    if diagnosis.nodes:
        return _fleet_headline(diagnosis) + recovery(diagnosis)
    link = "from" if diagnosis.verdict is Verdict.INCONCLUSIVE and not diagnosis.leads else "in"
    is_untraced = diagnosis.capture and diagnosis.capture.backend == UNTRACED
    how_much = "" if is_untraced else f" {link} {extent(diagnosis)}"
    seen = f"{outcome(diagnosis)}{how_much}{recovery(diagnosis)}"
    process = process_of(diagnosis)
    return f"{process}: {seen}" if process else seen[0].upper() + seen[1:]


def grade(finding: Finding, unsaid: Severity | None = None) -> str:
    """How sure and how grave it is, as in "confirmed, critical"."""
    severity = "" if finding.severity is unsaid else _SEVERITIES[finding.severity]
    words = (finding.confidence.value, severity, "" if finding.ongoing else "not seen lately")
    return ", ".join(filter(None, words))


def is_urgent(finding: Finding) -> bool:
    """True if it is reason enough to wake someone, or to drain a node."""
    return finding.severity is Severity.CRITICAL and finding.confidence is not Confidence.POSSIBLE


def is_critical(diagnosis: Diagnosis) -> bool:
    return diagnosis.not_running or any(map(is_urgent, diagnosis.findings))


def folded(findings: Sequence[Finding]) -> Iterator[tuple[str, str]]:
    """Ids with summaries. Of several findings with one id, the first speaks for the rest."""
    for id in dict.fromkeys(finding.id for finding in findings):
        first, *others = (finding for finding in findings if finding.id == id)
        yield id, first.summary + (f" ({len(others)} more like it)" if others else "")


def places(
    diagnosis: Diagnosis, evidence: Sequence[Evidence], with_threads: bool = False
) -> list[str]:
    """Where each line can be looked up. A live call has only its thread."""
    sources = {each.source for each in diagnosis.inputs} | {each.source for each in evidence}
    several_threads = len({each.thread for each in evidence} - {None}) > 1

    def file(each: Evidence) -> str:
        if each.line is not None:
            return f"{_short_name(each.source, sources)}:{each.line}"
        if each.source.startswith("/"):
            return each.source if "/proc/" in each.source else _short_name(each.source, sources)
        return ""

    def place(each: Evidence) -> str:
        if each.thread and several_threads and not file(each):
            return f"tid {each.thread}"
        return f"{file(each)} tid {each.thread}" if each.thread and with_threads else file(each)

    return list(map(place, evidence))


def _short_name(source: str, sources: set[str]) -> str:
    """As much of the end of a path as tells it from the others, and has more than a date."""
    parts = source.split("/")
    for start in reversed(range(len(parts))):
        name = "/".join(parts[start:])
        is_shared = any(other.endswith(f"/{name}") for other in sources - {source})
        if not is_shared and (start < len(parts) - 1 or not _ONLY_DIGITS.fullmatch(name)):
            break
    return "stdin" if name == "-" else name


def callers(stack: Sequence[StackFrame], most: int) -> Iterator[str]:
    """The frames as words, innermost first, without libc's way into the program."""
    for frame in stack[:most]:
        if frame.function and frame.function.startswith(_START_UP):
            return
        library = frame.library.rpartition("/")[2]
        yield f"{library}:{frame.function}" if frame.function else f"{library}+{frame.offset:#x}"


def repeated(cycle: Cycle) -> str:
    who = f"Thread {cycle.thread}" if cycle.thread else "It"
    return f"{who} repeated this {times(cycle.turns)}"


def sampling(diagnosis: Diagnosis) -> str:
    capture = diagnosis.capture
    if capture is None or capture.backend == UNTRACED:
        return ""
    lost = f"{plural(capture.lost, 'event')} lost" if capture.lost else "no events lost"
    probe = f" Probe: {capture.loader}." if capture.loader else ""
    if not capture.sampled_out:
        return f"No sampling; {lost}.{probe}"
    calls = max(capture.sampled_out, sum(count.calls for count in diagnosis.syscalls.values()))
    share = min(99, 100 * (calls - capture.sampled_out) / calls)
    shown = f"{share:.2g}" if share >= SMALLEST_SHARE else f"under {SMALLEST_SHARE}"
    return f"All calls were counted and {shown}% examined in detail; {lost}.{probe}"


def helpful_call_tables(diagnosis: Diagnosis) -> list[Table]:
    """The counts, unless there is something better to go on."""
    return [] if diagnosis.findings or diagnosis.leads else call_tables(diagnosis)


def call_tables(diagnosis: Diagnosis, most: int = MOST_CALLS) -> list[Table]:
    named = {"syscall": diagnosis.syscalls, "function": diagnosis.functions}
    return [_call_table(title, counts, most) for title, counts in named.items() if counts]


def _call_table(title: str, counts: Mapping[str, CallCount], most: int) -> Table:
    """The commonest calls, and the one that took longest."""
    names = sorted(counts, key=lambda name: (-counts[name].calls, name))
    slowest = max(names, key=lambda name: counts[name].seconds)
    shown = names if len(names) <= most + 1 else list(dict.fromkeys([*names[:most], slowest]))
    rows = [(name, counts[name]) for name in shown]
    if rest := [counts[name] for name in names if name not in shown]:
        total = CallCount(
            calls=sum(count.calls for count in rest),
            errors=sum(count.errors for count in rest),
            seconds=sum(count.seconds for count in rest),
        )
        rows.append((f"{len(rest)} more", total))
    columns = 4 if counts[slowest].seconds else 3
    cells = [(name, f"{n.calls:,}", f"{n.errors:,}", f"{n.seconds:.3f} s") for name, n in rows]
    return Table((title, "calls", "errors", "time")[:columns], [row[:columns] for row in cells])


def time_table(diagnosis: Diagnosis) -> Table:
    rows = [(each.on, f"{each.calls:,}", f"{each.seconds:.3f} s") for each in diagnosis.time_spent]
    return Table(("time spent on", "calls", "time"), rows)


def inputs(diagnosis: Diagnosis, most: int = MOST_INPUTS) -> Iterator[tuple[str, str]]:
    """Names with what became of them. Past `most`, files of one kind share a row."""
    folder = _common_folder([each.source for each in diagnosis.inputs])
    used = sum(not each.skipped for each in diagnosis.inputs)
    groups: dict[object, list[Input]] = {}
    for each in sorted(diagnosis.inputs, key=lambda each: bool(each.skipped)):
        kind = each.skipped or (each.kinds if used > most else each)
        groups.setdefault(kind, []).append(each)
    for group in groups.values():
        names = series((each.source.removeprefix(folder) for each in group), 3)
        yield "stdin" if names == "-" else names, _fate(group)


def _common_folder(names: list[str]) -> str:
    folder = names[0] if names else ""
    while folder := folder.rpartition("/")[0]:
        if all(name.startswith(f"{folder}/") for name in names):
            return f"{folder}/"
    return ""


def _fate(group: list[Input]) -> str:
    if group[0].skipped:
        return f"skipped: {group[0].skipped}"
    lines, unread = sum(each.lines for each in group), sum(each.unread for each in group)
    parts = [" + ".join(group[0].kinds), plural(lines, "line")]
    return ", ".join(filter(None, [*parts, f"{unread:,} not understood" if unread else ""]))
