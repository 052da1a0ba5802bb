"""The format against the model: neither may change without the other."""

import dataclasses
import inspect
import io
import json
import types
import typing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from diag._model.records import Record
from diag._model.snapshots import Row
from diag._model.source import Source
from diag._saved import format, read_saved
from diag._saved.encoder import Encoder
from diag._saved.values import Shape
from tests.support import ROOT

SHAPES = {
    shape.model: shape
    for shape in (*format.RECORDS, *vars(format).values())
    if isinstance(shape, Shape)
}
# A class made with slots replaces its first self, which stays among the subclasses for a while.
ROWS = {getattr(inspect.getmodule(row), row.__name__) for row in Row.__subclasses__()}
RECORD_TYPES = sorted({*typing.get_args(Record), *ROWS} - {Row}, key=lambda kind: kind.__name__)


def values_of(kind):
    """Values for a type annotation."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Union, types.UnionType):
        return st.one_of(*map(values_of, arguments))
    if origin in (list, tuple):
        return st.lists(values_of(arguments[0]), max_size=2).map(origin)
    if kind in SHAPES:
        hints = typing.get_type_hints(kind)
        return st.builds(kind, **{name: values_of(hint) for name, hint in hints.items()})
    numbers = {int: st.integers(0, 2**63), float: st.floats(0, 1e10)}
    return numbers[kind] if kind in numbers else st.from_type(kind)


def content(value):
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value) if field.name != "trace"]
        return type(value), {name: content(getattr(value, name)) for name in names}
    if isinstance(value, list | tuple):
        return type(value), [content(item) for item in value]
    return value


def lines_of(*records):
    lines = []
    encoder = Encoder("id", lines.append)
    for record in records:
        encoder.add(record)
    encoder.end()
    return lines


def read(lines):
    return list(read_saved("saved", io.BytesIO("".join(f"{line}\n" for line in lines).encode())))


@pytest.mark.parametrize("kind", RECORD_TYPES)
def test_the_format_knows_every_record_type(kind):
    assert kind in SHAPES, "add it to diag/_saved/format.py"


@pytest.mark.parametrize("shape", SHAPES.values(), ids=lambda shape: shape.name)
def test_the_format_knows_every_field(shape):
    assert set(shape.fields) == set(typing.get_type_hints(shape.model))


@pytest.mark.parametrize("kind", RECORD_TYPES)
@settings(max_examples=15, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_whatever_a_record_may_hold_comes_back(kind, data):
    records = [Source("first"), data.draw(values_of(kind))]
    assert content(read(lines_of(*records))) == content(records)


@settings(max_examples=1, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(values_of(format.LISTING.model), values_of(format.DESCRIPTOR.model))
def test_a_huge_listing_takes_several_lines_and_is_incomplete_without_one(listing, row):
    listing.rows = [dataclasses.replace(row, fd=fd) for fd in range(1234)]
    listing.complete = True
    lines = lines_of(listing)
    assert content(read(lines)) == content([listing])
    lines.remove(next(line for line in lines if json.loads(line).get("record") == "rows"))
    assert not read(lines)[0].complete


def test_the_manual_lists_every_record_and_field():
    rows = (ROOT / "docs" / "saved-captures.md").read_text().splitlines()
    for shape in SHAPES.values():
        row = "".join(row for row in rows if row.startswith(f"| `{shape.name}` |"))
        own = shape.fields.keys() - {"source", "line", "time", "text"}
        assert row, shape.name
        assert [name for name in own if f"`{name}` {shape.fields[name].name}" not in row] == []
