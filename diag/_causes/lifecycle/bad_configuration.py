"""A fatal configuration error.

The daemon reads a setting that it cannot accept, says so, and gives up.
"""

from collections.abc import Iterator
from pathlib import PurePosixPath

from diag._daemons import fact_kind, kinds
from diag._daemons.advice import Step
from diag._model.phrases import as_reason
from diag._model.snapshots import Setting
from diag._rules.cause import CONFIRMED, LIKELY, Cause, Fault, Quote, subject_of
from diag._rules.effects import DIES, LOSES_NODE, Level
from diag._rules.logged import current, grouped, latest, logged
from diag._state.fact import Fact
from diag._state.state import State
from diag._state.trackers.config import Config
from diag._state.trackers.facts import FATAL, Facts
from diag._state.trackers.listings import Listings
from diag._state.trackers.log_errors import LogErrors

BAD_CONFIGURATION = fact_kind("bad-configuration")
NEARBY = 12  # lines that belong to one attempt to start


def detect(state: State) -> Iterator[Fault]:
    # A line that states another fault too is not about a setting.
    others = {kind for kind in kinds().values() if not kind.is_hint} - {BAD_CONFIGURATION, FATAL}
    explained = {fact.lines.last for fact in state[Facts].ever(*others)}
    rejected = [f for f in current(state, BAD_CONFIGURATION) if f.lines.last not in explained]
    for daemon, facts in grouped(rejected, lambda fact: fact.daemon).items():
        last = latest(facts)
        attempt = [fact for fact in facts if _belong_together(fact, last)]
        fact = max(attempt, key=lambda fact: len(fact.fields))
        path, number = fact["path"], fact["line"]
        place = f"{path or 'its configuration'}, line {number}" if number else "its configuration"
        yield Fault(
            key_suffix=daemon or "",
            does=f"cannot get past an error in {place}: {_complaint(fact)}",
            confidence=CONFIRMED if fact.fields else LIKELY,
            evidence=[
                *map(logged, sorted(attempt, key=lambda each: each.lines.last.line)[-3:]),
                *(Quote(row, "the setting") for row in _settings(state, fact)[:2]),
            ],
            subject=subject_of(state, fact, path=path),
            facts=facts,
            values=dict(fact.fields),
        )


def _belong_together(fact: Fact, last: Fact) -> bool:
    ours, theirs = fact.lines.last, last.lines.last
    if fact.log.writer:  # a trace's lines are mostly other calls
        return fact.log.writer is last.log.writer
    return fact.log is last.log and abs(theirs.line - ours.line) <= NEARBY


def _complaint(fact: Fact) -> str:
    message = fact.lines.last.message
    text = fact.fields.get("setting", message) if "line" in fact.fields else message
    further = [line.message for line in fact.state[LogErrors].further_lines(fact.lines.last)[:1]]
    return as_reason(" ".join([text.strip().removeprefix("fatal: "), *further]))


def _settings(state: State, fact: Fact) -> list[Setting]:
    file, number = PurePosixPath(fact["path"]).name, fact["line"]
    rows = state[Listings].rows(Setting)
    if file and number:
        return [r for r in rows if str(r.line) == number and r.source.name.endswith(file)]
    if name := fact["name"]:  # of a node that is defined twice
        node = state[Config].node(name)
        alike = (row for row in rows if node and row.name.lower() == node.name.lower())
        return [row for row in alike if row.value.split()[:1] == [name]]
    return list(filter(None, [state[Config].setting(fact["setting"])]))


CAUSE = Cause(
    lookalike="Errors that it carries on after, such as missing state files at a first start.",
    confirm=(
        "sed -n {line}p {path}",
        "journalctl -n 50 -u {unit}",
        Step("journalctl -n 50 -t {process}", when="!unit !client !live"),
    ),
    fix=("Correct the setting that the message names, and start {process} again.",),
    level=Level.HALTED,
    leads_to=(DIES, LOSES_NODE),
)
