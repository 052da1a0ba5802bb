"""The causes explained, for a terminal and as the manual's page."""

from collections.abc import Iterable, Iterator

from diag._causes import catalogue
from diag._causes.cause import ANY_CAUSE, Cause
from diag._causes.wording import series
from diag._diagnose.findings import filled
from diag._report import markdown
from diag._report.layout import Pen, paragraph
from diag._report.text import advice, spaced

PREFACE = """# Causes

Every root cause that diag recognises. The ids are stable, so scripts and `--ignore` can use them.
In commands, a word in capitals such as PID stands for a value that a report fills in.
`diag explain --format markdown` prints this page."""


def listing(pen: Pen) -> str:
    column = max(map(len, catalogue())) + 2

    def rows(causes: list[Cause]) -> Iterator[str]:
        for cause in causes:
            yield from paragraph(cause.title, 2 + column, f"  {cause.id.ljust(column)}")

    blocks = [[pen(family, "bold"), *rows(causes)] for family, causes in _families().items()]
    return "\n".join(spaced([*blocks, ["`diag explain ID` tells more of one."]])) + "\n"


def explanation(cause: Cause, pen: Pen) -> str:
    blocks: list[Iterable[str]] = [
        [pen(cause.id, "bold"), *paragraph(cause.title)],
        *(paragraph(text) for text in _paragraphs(cause)),
        advice(filled(cause.confirm, {}), filled(cause.fix, {}), pen),
    ]
    return "\n".join(spaced(blocks)) + "\n"


def page() -> str:
    families = _families()
    index = [
        f"| {family} | {', '.join(f'[{cause.id}](#{cause.id})' for cause in causes)} |"
        for family, causes in families.items()
    ]
    blocks = [PREFACE, "\n".join(["| Family | Causes |", "|---|---|", *index])]
    for family, causes in families.items():
        blocks += [f"## {family}", *(section(cause).rstrip() for cause in causes)]
    return "\n\n".join(blocks) + "\n"


def section(cause: Cause) -> str:
    blocks = [
        f"### {cause.id}",
        f"**{markdown.prose(cause.title)}.**",
        *map(markdown.prose, _paragraphs(cause)),
        *(["Confirm:", markdown.fenced(filled(cause.confirm, {}), "sh")] if cause.confirm else []),
        *(["Fix:", markdown.bulleted(filled(cause.fix, {}))] if cause.fix else []),
    ]
    return "\n\n".join(blocks) + "\n"


def _families() -> dict[str, list[Cause]]:
    families: dict[str, list[Cause]] = {}
    for cause in catalogue().values():
        families.setdefault(cause.family, []).append(cause)
    return dict(sorted(families.items()))


def _paragraphs(cause: Cause) -> Iterator[str]:
    yield from (" ".join(text.split()) for text in cause.explanation.split("\n\n"))
    if cause.lookalike:
        yield f"Not to be confused with: {' '.join(cause.lookalike.split())}"
    if causes := ["any other cause"] if ANY_CAUSE in cause.symptom_of else list(cause.symptom_of):
        yield f"Can be a symptom of {' or '.join(series(causes, len(causes)).rsplit(' and ', 1))}."
