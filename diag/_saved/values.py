"""The kinds of value in a saved capture: how each is written, and checked when it is read."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from diag._model.source import Source

Json = Any


class Malformed(ValueError):
    """A value is not of the kind that the format asks for."""


def _unchanged(value: Any, _: Any) -> Any:
    return value


@dataclass(frozen=True)
class Kind:
    name: str  # as the documentation has it
    read: Callable[[Json, Mapping[int, Source]], Any]
    write: Callable[[Any, Callable[[Source], int]], Json] = _unchanged
    absent: Json = None  # the value that is left out of the file


def _checked(name: str, is_valid: Callable[[Json], bool], absent: Json = None) -> Kind:
    def read(value: Json, _: object) -> Json:
        if not is_valid(value):
            raise Malformed(name)
        return value

    return Kind(name, read, absent=absent)


def _number(name: str, types: tuple[type, ...], least: float, most: float) -> Kind:
    return _checked(name, lambda value: type(value) in types and least <= value <= most, 0)


TEXT = _checked("text", lambda value: type(value) is str, "")
FLAG = _checked("flag", lambda value: type(value) is bool, False)
INTEGER = _number("integer", (int,), -(2**64), 2**64)
COUNT = _number("count", (int,), 0, 2**64)
NUMBER = _number("number", (int, float), -(2**64), 2**64)
SECONDS = _number("seconds", (int, float), -1e11, 1e11)  # beyond that, it is no date


def _source(number: Json, sources: Mapping[int, Source]) -> Source:
    if type(number) is not int or number not in sources:
        raise Malformed("source")
    return sources[number]


SOURCE = Kind("source", _source, lambda source, number_of: number_of(source))


def optional(kind: Kind) -> Kind:
    def write(value: Any, number_of: Callable[[Source], int]) -> Json:
        return None if value is None else kind.write(value, number_of)

    return Kind(
        f"{kind.name}?",
        lambda value, sources: None if value is None else kind.read(value, sources),
        _unchanged if kind.write is _unchanged else write,
    )


def one_of(words: Mapping[str, Any] | str) -> Kind:
    """Words with their meanings, or words that stand for themselves."""
    meanings = {word: word for word in words.split()} if isinstance(words, str) else words
    spellings = {meaning: word for word, meaning in meanings.items()}
    word = _checked(" or ".join(meanings), lambda value: type(value) is str and value in meanings)
    return Kind(
        word.name,
        lambda value, sources: meanings[word.read(value, sources)],
        lambda meaning, _: spellings[meaning],
    )


def many(kind: Kind, collect: Callable[[Iterable[Any]], Any] = tuple) -> Kind:
    def read(values: Json, sources: Mapping[int, Source]) -> Any:
        if type(values) is not list:
            raise Malformed("list")
        return collect([kind.read(value, sources) for value in values])

    return Kind(
        f"[{kind.name}]",
        read,
        lambda values, number_of: [kind.write(value, number_of) for value in values],
        absent=[],
    )


def _texts(value: Json, sources: Mapping[int, Source]) -> dict[str, str]:
    if type(value) is not dict:
        raise Malformed("object")
    return {key: TEXT.read(text, sources) for key, text in value.items()}


TEXT_BY_NAME = Kind("{text}", _texts, absent={})


class Shape:
    """A class as a JSON object. Its name and those of its fields are the file's, for ever."""

    def __init__(self, name: str, model: type, /, **fields: Kind) -> None:
        self.name, self.model, self.fields = name, model, fields
        self.kind = Kind(name, self.read, self.write)

    def write(self, record: Any, number_of: Callable[[Source], int]) -> dict[str, Json]:
        written = {}
        for name, kind in self.fields.items():
            value = getattr(record, name)
            if kind.write is not _unchanged:
                value = kind.write(value, number_of)
            if value != kind.absent:
                written[name] = value
        return written

    def read(self, written: Json, sources: Mapping[int, Source]) -> Any:
        if type(written) is not dict:
            raise Malformed(self.name)
        get, fields = written.get, self.fields.items()
        return self.model(**{name: k.read(get(name, k.absent), sources) for name, k in fields})
