"""Turns TOML into typed records, and says exactly what is wrong when it does not fit."""

from collections.abc import Collection, Mapping
from dataclasses import MISSING, fields, is_dataclass
from enum import Enum
from typing import Any, get_args, get_origin

from diag._daemons.advice import Step
from diag._daemons.patterns import Wording, Wordings

_IN_WORDS = {str: "a string", int: "a number", bool: "true or false", dict: "a table"}


def unknown(what: str, name: str, known: Collection[str]) -> str:
    """The complaint about a name that does not exist, with the closest one that does."""
    import difflib

    close = difflib.get_close_matches(name, known, n=1)
    return f"there is no {what} {name!r}" + (f"; the closest is {close[0]!r}" if close else "")


def record_from(kind: Any, table: dict[str, Any], place: str, /, **given: object) -> Any:
    """A dataclass with the fields in `table` and those `given`. Raises ValueError."""
    known = {each.name: each for each in fields(kind) if each.name not in given}
    for key in table.keys() - known:
        raise ValueError(unknown(f"key in {place} called" if place else "key", key, known))
    for name, each in known.items():
        if each.default is each.default_factory is MISSING and not table.get(name):
            raise ValueError(f"{place or 'it'} has no {name}")
    values = {
        key: _value(known[key].type, value, f"{place}.{key}".lstrip("."))
        for key, value in table.items()
    }
    return kind(**values, **given)


def _value(kind: Any, value: Any, place: str) -> Any:
    if type(value) is kind:  # most are, and this is done at every start
        return value
    if kind is Wordings:
        table = _value(Mapping[str, tuple[Wording, ...]], value, place)
        return tuple((name, each) for name, wordings in table.items() for each in wordings)
    if get_origin(kind) is tuple:
        item = get_args(kind)[0]
        if not isinstance(value, list) or not all(value):
            raise ValueError(f"{place} must be a list with no empty item")
        return tuple(_value(item, each, f"{place}[{n}]") for n, each in enumerate(value))
    if get_origin(kind) is Mapping:
        table, item = _value(dict, value, place), get_args(kind)[1]
        return {key: _value(item, each, f"{place}.{key}") for key, each in table.items()}
    if kind is Any:
        return _value(dict, value, place)
    if kind is Step and not isinstance(value, dict):
        return Step(_value(str, value, place))
    if kind is Wording:
        try:
            return Wording(_value(str, value, place))
        except ValueError as error:
            raise ValueError(f"in the message {value!r}, {error}") from None
    if is_dataclass(kind):
        return record_from(kind, _value(dict, value, place), place)
    if issubclass(kind, Enum):
        choices = {each.name.lower().replace("_", "-"): each for each in kind}
        if _value(str, value, place) not in choices:
            raise ValueError(f"{place} must be one of {', '.join(choices)}")
        return choices[value]
    raise ValueError(f"{place} must be {_IN_WORDS[kind]}")
