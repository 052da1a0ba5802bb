"""The format against the model: neither may change without the other."""

import dataclasses
import enum
import inspect
import io
import json
import re
import types
import typing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from diag._model.calls import Frame
from diag._model.files import Endpoint, OpenFile
from diag._model.logs import LogRun
from diag._model.records import Record
from diag._model.snapshots import DescriptorListing, DescriptorRow, Row
from diag._model.source import Source
from diag._saved import format, read_saved
from diag._saved.encoder import Encoder
from diag._saved.values import Malformed, codec_of, object_codec
from tests.support import ROOT

MODELS = {
    "frame": Frame,
    "endpoint": Endpoint,
    "file": OpenFile,
    "source": Source,
    **format.RECORDS,
}
NAMES = {model: name for name, model in MODELS.items()}
# A class made with slots replaces its first self, which stays among the subclasses for a while.
ROWS = {getattr(inspect.getmodule(row), row.__name__) for row in Row.__subclasses__()}
NOT_SAVED = {Row, LogRun}  # a run is saved as its lines
RECORD_TYPES = sorted({*typing.get_args(Record), *ROWS} - NOT_SAVED, key=lambda kind: kind.__name__)


def values_of(kind):
    """Values for a type annotation."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Union, types.UnionType):
        return st.one_of(*map(values_of, arguments))
    if origin in (list, tuple):
        return st.lists(values_of(arguments[0]), max_size=2).map(origin)
    if kind in NAMES:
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
    assert kind in NAMES, "add it to diag/_saved/format.py"


@pytest.mark.parametrize("kind", RECORD_TYPES)
@settings(max_examples=15, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_whatever_a_record_may_hold_comes_back(kind, data):
    records = [Source("first"), data.draw(values_of(kind))]
    assert content(read(lines_of(*records))) == content(records)


@settings(max_examples=1, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(values_of(DescriptorListing), values_of(DescriptorRow))
def test_a_huge_listing_takes_several_lines_and_is_incomplete_without_one(listing, row):
    listing.rows = [dataclasses.replace(row, fd=fd) for fd in range(1234)]
    listing.complete = True
    lines = lines_of(listing)
    assert content(read(lines)) == content([listing])
    lines.remove(next(line for line in lines if json.loads(line).get("record") == "rows"))
    assert not read(lines)[0].complete


def accepts(codec, value):
    try:
        codec.read(value, {})
    except Malformed:
        return False
    return True


def kind_of(hint, field):
    """The manual's word for a field. A number's is told by what the reader accepts."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        return f"{kind_of(arguments[0], field)}?"
    if origin in (list, tuple):
        return f"[{kind_of(arguments[0], field)}]"
    if origin is typing.Literal:
        return " or ".join(arguments)
    if isinstance(hint, enum.EnumMeta):
        return " or ".join(member.value for member in hint)
    if hint is int:
        return "integer" if accepts(codec_of(hint, field), -1) else "count"
    if hint is float:
        return "number" if accepts(codec_of(hint, field), 1e12) else "seconds"
    return {str: "text", bool: "flag", dict[str, str]: "{text}", **NAMES}[hint]


def documented():
    """Each name in the manual's table, with its fields and their kinds in order."""
    manual = (ROOT / "docs" / "saved-captures.md").read_text().partition("### Records and")[2]
    manual = manual.replace("*quote*,", "*place*, `text` text,")
    manual = manual.replace("*place*,", "`source` source, `line` count, `time` seconds?,")
    rows = re.findall(r"^\| `(\S+)` \|.*\|(.*)\|$", manual, re.MULTILINE)
    return {name: re.findall(r"`(\w+)` ([^,]+)", fields.strip()) for name, fields in rows}


def test_the_manual_lists_every_record():
    assert documented().keys() == MODELS.keys()


@pytest.mark.parametrize("name", MODELS)
def test_fields_are_written_with_the_names_kinds_and_order_that_the_manual_gives(name):
    """If this fails after a rename in the model, undo it: saved files have the old name."""
    hints = typing.get_type_hints(MODELS[name])
    order = []

    class Spy:
        def __getattr__(self, field):
            order.append(field)

    object_codec(MODELS[name]).write(Spy(), None)
    assert [(field, kind_of(hints[field], field)) for field in order] == documented()[name]


@pytest.mark.parametrize(
    "fields",
    [{"host": 1}, {"host": None}, {"port": True}, {"port": -1}, {"port": 1.0}, {"port": 2**65}],
)
def test_a_value_of_another_kind_is_refused(fields):
    assert accepts(codec_of(Endpoint), {"host": "a", "port": 1})
    assert not accepts(codec_of(Endpoint), {"host": "a", "port": 1, **fields})
