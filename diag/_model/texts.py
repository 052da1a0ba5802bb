"""Rewrites every text in a diagnosis, so that a new field cannot be forgotten."""

from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar, cast

T = TypeVar("T")


def with_texts(record: T, change: Callable[[str], str], keep: tuple[str, ...] = ()) -> T:
    """A copy of a frozen record, changed in all but the fields named in `keep`."""

    def changed(value: Any) -> Any:
        if type(value) is str:
            return change(value)
        if isinstance(value, tuple):
            return tuple(map(changed, value))
        if isinstance(value, Mapping):
            return {changed(key): changed(item) for key, item in value.items()}
        if is_dataclass(value) and not isinstance(value, type):
            names = (field.name for field in fields(value) if field.name not in keep)
            return replace(value, **{name: changed(getattr(value, name)) for name in names})
        return value

    return cast(T, changed(record))
