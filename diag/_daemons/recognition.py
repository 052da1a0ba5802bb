"""Finds which kinds of fact a message states."""

from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from typing import NamedTuple

from diag._daemons.grades import own_words
from diag._daemons.loading import GENERIC, loaded
from diag._daemons.lookup import LIBRARY, REPORTERS, family_of
from diag._daemons.patterns import Index, Wording
from diag._daemons.profile import Profile

FATAL = "fatal"
HARMLESS = "harmless"  # the kind that keeps a message from being taken for anything else
ROUTINE = "routine"
_TELLING_WORDS = 3  # a wording with fewer could be anyone's


class Statement(NamedTuple):
    """What a message says."""

    kind: str
    fields: Mapping[str, str]
    profile: Profile  # whose wording it is
    start: int  # where in the message
    needs_death: bool  # it counts only if the daemon then dies


@cache
def _index(family: Profile | None) -> Index[tuple[str, Profile, bool]]:
    """The wordings that this family may use; with none, those that tell by themselves."""
    generic = loaded()[GENERIC]
    speakers = [
        profile
        for name, profile in loaded().items()
        if profile is not generic and (name == LIBRARY or family in (None, family_of(name)))
    ]
    speakers.sort(key=lambda profile: not profile.family)
    return Index(
        (wording, (kind, profile, needs_death))
        for profile in (*speakers, generic)
        for needs_death, messages in ((False, profile.messages), (True, profile.last_words))
        for kind, wording in messages
        if family or profile.name in REPORTERS or wording.fewest_words >= _TELLING_WORDS
    )


@lru_cache(512)  # a flooded log says the same few things
def recognise(message: str, family: Profile | None = None) -> tuple[Statement, ...]:
    """What a message states, at most once a kind. Generic wordings are the last resort."""
    stated: dict[str, Statement] = {}
    for _, wording, (kind, profile, needs_death) in _index(family).candidates(message):
        if kind in stated:
            continue
        is_generic = profile.name == GENERIC
        if is_generic and kind != FATAL and stated.keys() - {FATAL, ROUTINE}:
            continue
        if found := wording.match(own_words(message) if is_generic else message):
            stated[kind] = Statement(kind, found[1], profile, found[0], needs_death)
    return (stated[HARMLESS],) if HARMLESS in stated else tuple(stated.values())


def candidates(message: str, family: Profile | None) -> list[tuple[Wording, str]]:
    """The wordings that are tried on a message, each with its kind."""
    return [(wording, kind) for _, wording, (kind, *_) in _index(family).candidates(message)]


def recognise_reason(reason: str, family: Profile) -> Iterable[Statement]:
    """What the reason that a scheduler gives for a node or a job states, at most once a kind."""
    stated: dict[str, Statement] = {}
    for profile in (each for each in loaded().values() if family_of(each.name) is family):
        for kind, wording in profile.reasons:
            if kind not in stated and (found := wording.match(reason)):
                stated[kind] = Statement(kind, found[1], profile, found[0], needs_death=False)
    for statement in recognise(reason, family):  # it often quotes a daemon's message
        stated.setdefault(statement.kind, statement)
    stated.pop(HARMLESS, None)
    return stated.values()
