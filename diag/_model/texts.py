"""Rewrites every text in a diagnosis, so that a new field cannot be forgotten."""

from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar, cast

from diag._model.instructions import Instruction

T = TypeVar("T")


def with_texts(record: T, change: Callable[[str], str], keep: tuple[str, ...] = ()) -> T:
    """A copy of a frozen record, changed in all but the fields named in `keep`."""

    def changed(value: Any) -> Any:
        if type(value) is str:
            return change(value)
        if isinstance(value, Instruction):
            return value.rewritten(change)
        return _with_parts(value, changed, keep)

    return cast(T, changed(record))


def as_printed(record: T) -> T:
    """A copy whose advice is ordinary text. Hide secrets and replace names before this."""

    def printed(value: Any) -> Any:
        return str(value) if isinstance(value, Instruction) else _with_parts(value, printed)

    return cast(T, printed(record))


def _with_parts(value: Any, change: Callable[[Any], Any], keep: tuple[str, ...] = ()) -> Any:
    if isinstance(value, tuple):
        return tuple(map(change, value))
    if isinstance(value, Mapping):
        return {change(key): change(item) for key, item in value.items()}
    if is_dataclass(value) and not isinstance(value, type):
        names = (field.name for field in fields(value) if field.name not in keep)
        return replace(value, **{name: change(getattr(value, name)) for name in names})
    return value
