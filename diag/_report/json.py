"""The report for programs, and the way back from it. diag/schema.json describes it."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, is_dataclass
from enum import Enum
from functools import cache
from types import UnionType
from typing import Any, cast, get_args, get_origin, get_type_hints

from diag._model.diagnosis import Diagnosis
from diag._report.plain import harmless

SCHEMA = 1


def to_document(diagnosis: Diagnosis) -> dict[str, Any]:
    document = {"schema": SCHEMA, **asdict(harmless(diagnosis))}
    for finding in document["findings"]:
        finding["subject"] = {k: v for k, v in finding["subject"].items() if v is not None}
    return document


def render(diagnosis: Diagnosis) -> str:
    return json.dumps(to_document(diagnosis), indent=2) + "\n"


def from_document(document: object) -> Diagnosis:
    """Raises ValueError for anything but a report. Fields of a later release are left out."""
    try:
        if _checked(dict, document).get("schema") != SCHEMA:
            raise ValueError(f"the schema is not {SCHEMA}")
        return cast(Diagnosis, _decoder(Diagnosis)(document))
    except (TypeError, OverflowError) as error:
        raise ValueError(str(error)) from None


def _checked(kind: Any, value: Any) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"unexpected {type(value).__name__}")
    return value


@cache
def _decoder(kind: Any) -> Callable[[Any], Any]:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is UnionType:
        present = _decoder(arguments[0])
        return lambda value: None if value is None else present(value)
    if origin is tuple:
        item = _decoder(arguments[0])
        return lambda value: tuple(map(item, _checked(list | tuple, value)))
    if origin is Mapping:
        item = _decoder(arguments[1])
        return lambda value: {key: item(each) for key, each in _checked(dict, value).items()}
    if isinstance(kind, type) and is_dataclass(kind):
        return _record_decoder(kind)
    if kind is float:
        return lambda value: float(_checked(int | float, value))
    return kind if issubclass(kind, Enum) else lambda value: _checked(kind, value)


def _record_decoder(kind: type) -> Callable[[Any], Any]:
    hints = get_type_hints(kind)
    known = {name: _decoder(hint) for name, hint in hints.items()}
    # A fleet decodes millions of fields, and most of them already have the right type.
    plain = {
        name: get_args(hint) if get_origin(hint) is UnionType else (hint,)
        for name, hint in hints.items()
    }
    return lambda value: kind(
        **{
            name: each if type(each) in plain[name] else known[name](each)
            for name, each in _checked(dict, value).items()
            if name in known
        }
    )
