"""The report for a terminal."""

from collections.abc import Iterable, Iterator, Sequence

from diag._model.diagnosis import Diagnosis, Finding, Lead, NodeGroup, NodeState, Severity, Verdict
from diag._report import contents
from diag._report.layout import WIDTH, Pen, hanging, paragraph, wrapped
from diag._report.printable import all_printable
from diag._report.quotes import quoted

ADVICE_INDENT = 11
LABEL_WIDTH = 7
MOST_OF_A_CYCLE = 12
WIDEST_NAME = 32  # of an input; a longer one gets a line of its own
_STYLES = {Verdict.CLEAR: "green", Verdict.PROBLEM: "bold", Verdict.INCONCLUSIVE: "yellow"}
_DAEMON_STYLES = {"running": "green", "stopped": "red", "dead": "red"}
_NODE_STYLES = {NodeState.CLEAR: "green", NodeState.PROBLEM: "red"}


def render(diagnosis: Diagnosis, *, colour: bool = False) -> str:
    diagnosis, pen = all_printable(diagnosis), Pen(colour)
    headline = wrapped(contents.headline(diagnosis), WIDTH)
    blocks = [
        [pen(line, _STYLES[diagnosis.verdict]) for line in headline],
        _nodes(diagnosis.nodes, pen),
        _daemons(contents.daemon_rows(diagnosis), pen),
        *(spaced(_cause(diagnosis, cause, pen)) for cause in contents.roots(diagnosis)),
        *(_lead(diagnosis, lead, pen) for lead in diagnosis.leads),
        _past(diagnosis, pen),
        *([] if diagnosis.findings else _activity(diagnosis, pen)),
        _notes(diagnosis.notes, pen),
        *(_table(table, pen) for table in contents.helpful_call_tables(diagnosis)),
        wrapped(contents.sampling(diagnosis), WIDTH),
        _inputs(diagnosis, pen),
    ]
    return "\n".join(spaced(blocks)) + "\n"


def spaced(blocks: Iterable[Iterable[str]]) -> list[str]:
    """The lines, with an empty one between the blocks that have any."""
    return [line for block in map(list, blocks) if block for line in ("", *block)][1:]


def advice(confirm: Sequence[str], fix: Sequence[str], pen: Pen) -> Iterator[str]:
    yield from hanging(f"  {pen('Confirm', 'bold')}  ", ADVICE_INDENT, confirm)
    steps = _items(fix, WIDTH - ADVICE_INDENT)
    yield from hanging(f"  {pen('Fix', 'bold')}      ", ADVICE_INDENT, steps)


def _items(items: Sequence[str], width: int) -> Iterator[str]:
    bullet = "- " if len(items) > 1 else ""
    for item in items:
        yield from hanging(bullet, len(bullet), wrapped(item, width - len(bullet)))


def _nodes(groups: Sequence[NodeGroup], pen: Pen) -> Iterator[str]:
    states = max((len(group.state.value) for group in groups), default=0)
    digits = max((len(f"{group.count:,}") for group in groups), default=0)
    indent = states + digits + 4
    for group in groups:
        state = pen(group.state.value.ljust(states), _NODE_STYLES.get(group.state, "yellow"))
        label = f"{state}  {group.count:>{digits},}  "
        summary = contents.group_summary(group)
        row = f"{group.nodes}  {summary}".rstrip()
        # A node set stays whole, to be pasted.
        apart = [group.nodes, *wrapped(summary, WIDTH - indent)]
        yield from hanging(label, indent, [row] if len(row) <= WIDTH - indent else apart)


def _daemons(rows: Sequence[tuple[str, str, str]], pen: Pen) -> Iterator[str]:
    names, states = (max((len(row[column]) for row in rows), default=0) for column in (0, 1))
    for name, state, rest in rows:
        label = f"{name:{names}}  {pen(state.ljust(states), _DAEMON_STYLES.get(state, 'bold'))}  "
        yield from paragraph(rest, min(names + states + 4, WIDTH // 2 + 10), label)


def _cause(diagnosis: Diagnosis, cause: Finding, pen: Pen) -> Iterator[Iterable[str]]:
    title = pen(f"CAUSE  {cause.id}", "red" if contents.is_urgent(cause) else "yellow")
    grade = contents.grade(cause, unsaid=Severity.CRITICAL)
    yield [f"{title} ({grade})", *paragraph(cause.summary)]
    yield quoted(diagnosis, cause.evidence, pen, cause.summary)
    yield hanging("", 2, _items(cause.details, WIDTH - 2))
    yield _symptoms(contents.symptoms(diagnosis, cause), pen)
    yield advice(cause.confirm, cause.fix, pen)


def _symptoms(symptoms: Sequence[Finding], pen: Pen) -> Iterator[str]:
    if not symptoms:
        return
    yield "  It also explains"
    column = max(len(symptom.id) for symptom in symptoms) + 2
    for id, summary in contents.folded(symptoms):
        yield from paragraph(summary, 4 + column, f"    {pen(id.ljust(column), 'bold')}")


def _lead(diagnosis: Diagnosis, lead: Lead, pen: Pen) -> Iterator[str]:
    yield from _labelled(pen("LEAD", "yellow"), lead.summary)
    yield from quoted(diagnosis, lead.evidence, pen, lead.summary)


def _past(diagnosis: Diagnosis, pen: Pen) -> Iterator[str]:
    for id, summary in contents.folded(contents.past_roots(diagnosis)):
        yield from _labelled(pen("PAST", "green"), f"{id}: {summary}")


def _labelled(label: str, text: str) -> Iterator[str]:
    """A paragraph beside a label of four letters."""
    return paragraph(text, LABEL_WIDTH, f"{label}   ")


def _activity(diagnosis: Diagnosis, pen: Pen) -> Iterator[Iterable[str]]:
    if cycle := diagnosis.cycle:
        calls, more = cycle.calls[:MOST_OF_A_CYCLE], len(cycle.calls) - MOST_OF_A_CYCLE
        yield [
            pen(contents.repeated(cycle), "bold"),
            *quoted(diagnosis, calls, pen),
            *([f"  and {more} more"] if more > 0 else []),
        ]
    if diagnosis.time_spent:
        yield _table(contents.time_table(diagnosis), pen)


def _notes(notes: Sequence[str], pen: Pen) -> Iterator[str]:
    for note in notes:
        yield from _labelled(pen("NOTE", "bold"), note)


def _table(table: contents.Table, pen: Pen) -> list[str]:
    from tabulate import tabulate

    figures = list(zip(table.headers, *table.rows, strict=True))[1:]
    room = WIDTH - sum(max(len(header) + 2, *map(len, cells)) + 2 for header, *cells in figures)
    rows = [(n if len(n) <= room else f"...{n[3 - room :]}", *rest) for n, *rest in table.rows]
    sides = ("left", *["right"] * (len(table.headers) - 1))
    text = tabulate(rows, table.headers, "plain", colalign=sides, disable_numparse=True)
    header, *lines = text.split("\n")
    return [pen(header, "bold"), *lines]


def _inputs(diagnosis: Diagnosis, pen: Pen) -> Iterator[str]:
    rows = list(contents.inputs(diagnosis))
    column = max([7, *(len(name) + 2 for name, _ in rows if len(name) <= WIDEST_NAME)])
    if rows:
        yield pen(f"{'input':{column}}taken as", "bold")
    for name, fate in rows:
        if len(name) > WIDEST_NAME:
            yield from wrapped(name, WIDTH)
        yield from paragraph(fate, column, name.ljust(column) if len(name) <= WIDEST_NAME else "")
