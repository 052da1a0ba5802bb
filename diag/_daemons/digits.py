"""What holds for every message that differs from a given one only in its digits."""

import re
from functools import cache

from diag._daemons.patterns import Wording
from diag._daemons.profile import Profile
from diag._daemons.recognition import Statement, candidates

_DIGIT = re.compile("[0-9]")


def deciding_digits(message: str, family: Profile | None) -> slice:
    """The part of it that such a message must share to be recognised in the same way."""
    zeroed = _DIGIT.sub("0", message)
    places: list[int] = []
    for wording, _ in candidates(message, family):
        if "{host}:{port}" in wording.text:  # port 0 is none
            return slice(0, len(message))
        for part in _zeroed(wording).parts_in(zeroed) if _DIGIT.search(wording.text) else ():
            free = [part.span(name) for name in part.groupdict() if f"{{{name}}}" in wording.text]
            digits = (found.start() for found in _DIGIT.finditer(zeroed, *part.span()))
            places += (at for at in digits if not any(start <= at < end for start, end in free))
    return slice(min(places), max(places) + 1) if places else slice(0, 0)


def places_of_fields(message: str, family: Profile | None, said: Statement) -> dict[str, slice]:
    """Where in it the fields of one of its statements stand."""
    wordings = (each for each, kind in candidates(message, family) if kind == said.kind)
    parts = next(filter(None, (wording.parts_in(message) for wording in wordings)), ())
    return {name: slice(*part.span(name)) for part in parts for name in part.groupdict()}


@cache
def _zeroed(wording: Wording) -> Wording:
    return Wording(_DIGIT.sub("0", wording.text))
