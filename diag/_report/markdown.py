"""The report for tickets and mailing lists. It reads well unrendered too."""

import re
from collections.abc import Iterable, Iterator, Sequence

from diag._model.diagnosis import Diagnosis, Evidence, Finding
from diag._report import contents
from diag._report.layout import Pen
from diag._report.printable import all_printable
from diag._report.quotes import quoted

_MARKUP = re.compile(
    r"[\\`*\[\]<>&|~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?:(?<=^\d)|(?<=^\d\d))[.)]"
)
# Trackers make links of these, and send mail to whoever is mentioned.
_SET_APART = re.compile(r"`([^`]+)`|((?<!\S)[^\s`]*?(?:@|://|www\.)[^\s`]*[^\s`.,;:)])")


def render(diagnosis: Diagnosis) -> str:
    return "\n\n".join(filter(None, _blocks(all_printable(diagnosis)))) + "\n"


def prose(text: str) -> str:
    """Text in which nothing is markup but `code`."""
    pieces, start = [], 0
    for found in _SET_APART.finditer(text):
        pieces += [_escaped(text[start : found.start()]), f"`{found[1] or found[2]}`"]
        start = found.end()
    # Two spans side by side would make one longer delimiter.
    return re.sub(r"(?<!\\)``", "` `", "".join([*pieces, _escaped(text[start:])])).strip()


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)


def fenced(lines: Iterable[str], language: str = "text") -> str:
    text = "\n".join(lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return text and f"{fence}{language}\n{text}\n{fence}"


def bulleted(items: Iterable[str]) -> str:
    return "\n".join(f"- {prose(item)}" for item in items)


def table(headers: Sequence[str], rows: Iterable[Sequence[str]], figures: bool = False) -> str:
    from tabulate import tabulate

    cells = [[prose(cell.replace("`", "'").replace("|", "/")) for cell in row] for row in rows]
    sides = ("left", *["right" if figures else "left"] * (len(headers) - 1))
    return tabulate(cells, headers, "pipe", colalign=sides, disable_numparse=True) if cells else ""


def _blocks(diagnosis: Diagnosis) -> Iterator[str]:
    yield f"# {prose(contents.headline(diagnosis))}"
    nodes = [
        (g.state.value, f"{g.count:,}", g.nodes, contents.group_summary(g)) for g in diagnosis.nodes
    ]
    yield table(("state", "count", "nodes", "summary"), nodes)
    yield table(("name", "state", "summary"), contents.daemon_rows(diagnosis))
    for cause in contents.roots(diagnosis):
        yield from _cause(diagnosis, cause)
    if diagnosis.leads:
        yield from ("## Leads", contents.ON_LEADS)
    for lead in diagnosis.leads:
        yield from (prose(lead.summary), _evidence(diagnosis, lead.evidence, lead.summary))
    if past := contents.past_roots(diagnosis):
        yield from ("## Past", contents.ON_PAST, _briefly(past))
    if diagnosis.notes:
        yield from ("## Notes", bulleted(diagnosis.notes))
    if seen := list(filter(None, _seen(diagnosis))):
        yield from ("## What was seen", *seen)


def _cause(diagnosis: Diagnosis, cause: Finding) -> Iterator[str]:
    yield f"## Cause: {prose(cause.id)} ({contents.grade(cause)})"
    yield prose(cause.summary)
    yield _evidence(diagnosis, cause.evidence, cause.summary)
    yield from map(prose, cause.details)
    if symptoms := contents.symptoms(diagnosis, cause):
        yield from ("**It also explains**", _briefly(symptoms))
    if cause.confirm:
        yield from ("**Confirm**", fenced(cause.confirm, "sh"))
    if cause.fix:
        yield from ("**Fix**", bulleted(cause.fix))


def _briefly(findings: Sequence[Finding]) -> str:
    return "\n".join(f"- **{prose(id)}**: {prose(text)}" for id, text in contents.folded(findings))


def _evidence(diagnosis: Diagnosis, evidence: Sequence[Evidence], summary: str = "") -> str:
    return fenced(line[2:] for line in quoted(diagnosis, evidence, Pen(), summary))


def _seen(diagnosis: Diagnosis) -> Iterator[str]:
    if not diagnosis.findings:
        if cycle := diagnosis.cycle:
            yield f"{contents.repeated(cycle)}:"
            yield _evidence(diagnosis, cycle.calls)
        yield table(*contents.time_table(diagnosis), figures=True)
    yield from (table(*each, figures=True) for each in contents.helpful_call_tables(diagnosis))
    yield contents.sampling(diagnosis)
    yield bulleted(f"{name}: {fate}" for name, fate in contents.inputs(diagnosis))
