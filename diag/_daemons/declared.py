"""Hands kinds of fact to the code that reads them, so that a mistake fails at load."""

from functools import cache

from diag._daemons.loading import own_files, site_files
from diag._daemons.profile import Kind, bad_profile
from diag._daemons.recognition import HARMLESS
from diag._daemons.tables import unknown

_asked_for = {HARMLESS}


@cache
def _built_in() -> dict[str, Kind]:
    return {name: kind for profile in own_files() for name, kind in profile.facts.items()}


def fact_kind(name: str) -> Kind:
    """The built-in kind of this name. Call it at the top of a module. Raises LookupError."""
    declared = _built_in()
    if name not in declared:
        raise LookupError(unknown("kind of fact", name, declared))
    _asked_for.add(name)
    return declared[name]


def check_use(stated: set[str], causes: set[str]) -> None:
    """Refuse a kind that nothing reads, and advice for a cause that does not exist.

    Call it once all causes are loaded. `stated` has the kinds of those that are data.
    """
    files = (*own_files(), *site_files())
    declared = [kind for profile in files for kind in profile.facts.values()]
    endings = {name for kind in declared for name in (kind.ended_by, *kind.prevents)}
    for profile in files:
        for name in profile.facts.keys() - _asked_for - stated - endings:
            raise bad_profile(profile.origin, f"no cause uses the kind of fact {name!r}")
        for cause in profile.advice.keys() - causes:
            raise bad_profile(profile.origin, unknown("cause", cause, causes))
