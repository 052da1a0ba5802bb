"""Causes that a message simply states. They are data: docs/profiles.md describes the table."""

import re
from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from diag._daemons import GENERIC, kinds, profile_named, profiles
from diag._daemons.advice import USUAL_VALUES, Step
from diag._daemons.loading import loaded
from diag._daemons.tables import record_from, unknown
from diag._model.diagnosis import Confidence, Severity
from diag._model.phrases import who
from diag._rules.cause import CONFIRMED, LIKELY, POSSIBLE, Cause, Fault, subject_of
from diag._rules.effects import EFFECTS, Effect, Level
from diag._rules.harm import REPEATED, was_fatal
from diag._rules.logged import current, grouped, host_of, line_count, logged
from diag._state.fact import Fact
from diag._state.state import State

MOST_QUOTED = 3
_ID = re.compile(r"[a-z][a-z0-9]*(?:-[a-z0-9]+)*")
_FIELD = re.compile(r"\{([a-z_]+)\}")


@dataclass(frozen=True, kw_only=True)
class Stated:
    """The table. Called, it makes one fault of all the facts that give the same key."""

    title: str
    explanation: str
    lookalike: str = ""
    confirm: tuple[Step, ...] = ()
    fix: tuple[Step, ...]
    level: Level = Level.FAILING
    severity: Severity = Severity.CRITICAL
    leads_to: tuple[str, ...] = ()
    is_effect: tuple[str, ...] = ()

    stated_by: tuple[str, ...]  # kinds of fact
    summary: tuple[str, ...]  # the first whose fields are all known is used
    key: str = ""
    details: tuple[str, ...] = ()
    once: Confidence = CONFIRMED  # how sure a single line makes it

    def __call__(self, state: State) -> Iterator[Fault]:
        facts = current(state, *(kinds()[name] for name in self.stated_by))
        keys = [key for fact in facts if (key := _filled(self.key, fact.fields))]
        usual = next(iter(keys), "")  # for the messages that do not say which one it is
        for key, group in grouped(facts, lambda f: _filled(self.key, f.fields) or usual).items():
            yield self._fault(state, key, group)

    def _fault(self, state: State, key: str, facts: list[Fact]) -> Fault:
        ranked = sorted(facts, key=self._tells, reverse=True)
        fact, fields = ranked[0], dict(ChainMap(*(dict(each.fields) for each in ranked)))
        speaker = next((each for each in ranked if each.daemon), fact)
        # Two daemons that complain of each other each name the other as the peer.
        its = (each for each in facts if each.kind.names_nodes or each.daemon == speaker.daemon)
        hosts = sorted({host for each in its for host in _hosts(state, each)})
        subject = subject_of(state, speaker, hosts=hosts, path=fields.get("path"))
        words = {name: text.rstrip(". ") for name, text in fields.items()}
        profile = profile_named(subject.process)
        words |= {"process": subject.process or "the process", "hosts": subject.hosts or ""}
        words |= {"state": profile.saved_state if profile else ""}
        summary = next(text for text in self.summary if all(map(words.get, _FIELD.findall(text))))
        one_a_wording = {(each.kind, *each.fields): each for each in reversed(ranked)}.values()
        shared = _filled(self.key, {**fields, "host": "hosts"})
        names_nodes = any(each.kind.names_nodes for each in facts)
        return Fault(
            key_suffix=key,
            shared_key=shared if "{host}" in self.key else "",
            is_unplaced=bool(self.key) and not key,
            summary=re.sub("^the process", lambda _: who(subject), _filled(summary, words)),
            confidence=self._confidence(state, facts),
            evidence=[logged(each) for each in ranked if each in one_a_wording][:MOST_QUOTED],
            subject=subject,
            facts=facts,
            is_of_jobs=all(each.kind.is_of_jobs for each in facts),
            details=list(self.details),
            values={**fields, **({"node": subject.host} if names_nodes else {})},
        )

    def _tells(self, fact: Fact) -> tuple[float, ...]:
        """Sorts facts by how much of the summary they can fill, and then by time."""
        wanted = set(_FIELD.findall(" ".join(self.summary)))
        line = fact.lines.last
        filled = len(wanted & fact.fields.keys()), len(fact.fields)
        return not fact.kind.is_hint, *filled, line.time or 0, line.line

    def _confidence(self, state: State, facts: list[Fact]) -> Confidence:
        if not all(fact.kind.is_hint for fact in facts):
            return CONFIRMED if line_count(facts) > 1 else self.once
        is_often = line_count(f for f in facts if f.profile.name != GENERIC) >= REPEATED
        return LIKELY if is_often or any(was_fatal(state, fact) for fact in facts) else POSSIBLE


def stated_cause(id: str, table: dict[str, Any]) -> Cause:
    """The cause that a table declares. Raises ValueError if the table is wrong."""
    if not _ID.fullmatch(id):
        raise ValueError(f"the id {id!r} must be lower-case words joined by hyphens")
    stated = record_from(Stated, {"stated_by": [id], **table}, f"causes.{id}")
    _check(stated)
    return Cause(
        id=id,
        title=stated.title,
        explanation=stated.explanation,
        lookalike=stated.lookalike,
        confirm=stated.confirm,
        fix=stated.fix,
        detect=stated,
        level=stated.level,
        severity=stated.severity,
        leads_to=tuple(EFFECTS.get(name, Effect(name)) for name in stated.leads_to),
        is_effect=tuple(EFFECTS[name] for name in stated.is_effect),
    )


def _check(stated: Stated) -> None:
    for name in set(stated.stated_by) - kinds().keys():
        raise ValueError(unknown("kind of fact", name, kinds()))
    for name in set(stated.is_effect) - EFFECTS.keys():
        raise ValueError(unknown("effect", name, EFFECTS))
    fields = [field for name in stated.stated_by for field in kinds()[name].fields]
    products = (name for profile in loaded().values() for name in profile.products)
    for steps, known in (
        ([Step(stated.key)], fields),
        (map(Step, stated.summary), (*fields, "process", "hosts", "state")),
        ((*stated.confirm, *stated.fix), (*fields, *USUAL_VALUES, *products)),
    ):
        for name in {name for step in steps for name in step.names}.difference(known):
            raise ValueError(unknown("field", name, known))
    if set(_FIELD.findall(stated.summary[-1])) - {"process"}:
        raise ValueError("the last summary may hold only {process}, as a message may lack the rest")


def _hosts(state: State, fact: Fact) -> tuple[str, ...]:
    """The hosts that it names, or the one that logged it unless it is about a peer."""
    is_of_a_peer = {"host", "hosts"}.intersection(fact.kind.fields) and not fact.kind.names_nodes
    is_a_controllers = any(each.controller == fact.daemon for each in profiles())
    if fact.hosts or is_of_a_peer or (fact.kind.names_nodes and is_a_controllers):
        return fact.hosts
    return (host,) if (host := host_of(state, fact)) else ()


def _filled(template: str, words: Mapping[str, str]) -> str:
    return _FIELD.sub(lambda field: words.get(field[1], ""), template)
