"""The causes explained, for a terminal and as the manual's page."""

from collections.abc import Iterable, Iterator

from diag._causes import catalogue
from diag._daemons import restart_cost_of
from diag._daemons.advice import PLACEHOLDER, USUAL_VALUES, Step, as_steps, with_cost
from diag._diagnose.templates import outline
from diag._model.phrases import series
from diag._report import markdown
from diag._report.layout import Pen, paragraph
from diag._report.text import advice, spaced
from diag._rules.cause import Cause
from diag._rules.effects import ANYTHING

PREFACE = """# Causes

Every root cause that diag recognises. The ids are stable, so scripts and `--ignore` can use them.
A report fills in what stands in braces, and [fits the advice](advice.md) to the daemon that it saw.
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
        advice(_confirm(cause), _fix(cause), pen),
        ["A report fills in what stands in braces, and fits the advice to the daemon."],
    ]
    return "\n".join(spaced(blocks)) + "\n"


def page() -> str:
    families = _families()
    index = [
        f"| {'' if place else family} | [{cause.id}](#{cause.id}) | {markdown.prose(cause.title)} |"
        for family, causes in families.items()
        for place, cause in enumerate(causes)
    ]
    blocks = [PREFACE, "\n".join(["| Family | Cause | In short |", "|---|---|---|", *index])]
    for family, causes in families.items():
        blocks += [f"## {family}", *(section(cause).rstrip() for cause in causes)]
    return "\n\n".join(blocks) + "\n"


def section(cause: Cause) -> str:
    blocks = [
        f"### {cause.id}",
        f"**{markdown.prose(cause.title)}.**",
        *map(markdown.prose, _paragraphs(cause)),
        *(["Confirm:", markdown.fenced(_confirm(cause), "sh")] if cause.confirm else []),
        *(["Fix:", markdown.bulleted(_fix(cause))] if cause.fix else []),
    ]
    return "\n\n".join(blocks) + "\n"


def _confirm(cause: Cause) -> list[str]:
    return [step.text for step in _usual(cause.confirm)]


def _fix(cause: Cause) -> list[str]:
    return [outline(step.text) for step in with_cost(_usual(cause.fix), restart_cost_of(None))]


def _usual(steps: Iterable[str | Step]) -> list[Step]:
    """Without those that stand in for another when a value is unknown."""
    all_steps = as_steps(steps)
    used = (found["name"] for step in all_steps for found in PLACEHOLDER.finditer(step.text))
    unknown = {f"!{name}" for name in (*USUAL_VALUES, *used)}
    return [step for step in all_steps if unknown.isdisjoint(step.when.split())] or all_steps


def _families() -> dict[str, list[Cause]]:
    families: dict[str, list[Cause]] = {}
    for cause in catalogue().values():
        families.setdefault(cause.family, []).append(cause)
    return families


def _paragraphs(cause: Cause) -> Iterator[str]:
    yield from (" ".join(text.split()) for text in cause.explanation.split("\n\n"))
    if cause.lookalike:
        yield f"Not to be confused with: {' '.join(cause.lookalike.split())}"
    if ANYTHING in cause.is_effect:
        yield "Can be a symptom of any other cause."
    elif roots := [id for id, root in catalogue().items() if root.ties_to(cause)]:
        yield f"Can be a symptom of {series(sorted(roots), len(roots), 'or')}."
