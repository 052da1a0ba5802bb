"""Learns from records, and makes copies of them that are fit to be saved and sent."""

import re
from dataclasses import fields, is_dataclass, replace
from typing import Any

from diag._model import notation
from diag._model.calls import Call, Frame
from diag._model.files import Endpoint
from diag._model.logs import LogLine
from diag._model.payloads import CARRIERS, discreet_line, holds_secrets, is_message, with_strings
from diag._model.secrets import HIDDEN, without_secrets
from diag._model.snapshots import ProcessInfo, Setting, Statistic
from diag._model.source import Source
from diag._redaction.clues import learn_from_message
from diag._redaction.data import Disguise
from diag._redaction.texts import Texts

# Fields whose values are diag's or the kernel's own words.
_VOCABULARY = {
    "kind",
    "kinds",
    "format",
    "mode",
    "protocol",
    "state",
    "backend",
    "reason",
    "digest",
}
_DECORATION = re.compile(rf"(?<=[\dD]){notation.DECORATION}")
_HOST_SETTING = re.compile(
    r"(?i)(?:host(?:name)?|machine|controller|addr|nodename|nodes|clustername|server|_domain)$"
)


class Records:
    def __init__(self, texts: Texts) -> None:
        self._texts = texts
        self._disguise = Disguise(texts.plain)
        self._sources: dict[Source, Source] = {}

    def learn(self, value: Any) -> None:
        """From a record, or any part of one."""
        if isinstance(value, Call):
            if '"' in value.args or "</" in value.args:
                self._texts.learn(value.args)
        elif isinstance(value, str):
            self._texts.learn(value)
        elif isinstance(value, Endpoint) and value.port is not None and ":" not in value.host:
            self._texts.names.learn_host(value.host)
        elif isinstance(value, list | tuple):
            for item in value:
                self.learn(item)
        elif is_dataclass(value):
            self._learn_named(value)
            for field in fields(value):
                if field.name not in _VOCABULARY:
                    self.learn(getattr(value, field.name))

    def _learn_named(self, record: Any) -> None:
        names = self._texts.names
        if host := getattr(record, "host", None):
            names.learn_host(host)
        if user := getattr(record, "user", None):
            names.learn_user(user)
        if isinstance(record, LogLine):
            learn_from_message(record.message, names)
        if isinstance(record, Statistic) and "user" in record.section:
            names.learn_user(record.name)
        if isinstance(record, Setting) and (
            record.format == "hosts" or _HOST_SETTING.search(record.name)
        ):
            for value in re.split(r"[\s(),]+", re.sub(r"\$\(.*?\)|\s\w+=.*|#.*", "", record.value)):
                names.learn_host(value.partition(":")[0])

    def copy(self, value: Any) -> Any:
        if isinstance(value, Call):
            return self._call(value)
        if isinstance(value, Source):
            return self._sources.get(value) or self._sources.setdefault(value, self._fields(value))
        if type(value) is str:
            return self._texts.line(discreet_line(value))
        if isinstance(value, Endpoint):
            return value._replace(host=self._texts.plain(value.host))
        if isinstance(value, Frame):
            return value._replace(library=self._texts.plain(value.library))
        if isinstance(value, list | tuple):
            return type(value)(map(self.copy, value))
        if isinstance(value, dict):
            return {key: self.copy(item) for key, item in value.items()}
        return self._fields(_guarded(value)) if is_dataclass(value) else value

    def refresh_sources(self) -> None:
        """A source is completed as it is read, and so must its copy be."""
        for source, copy in self._sources.items():
            if _progress(source) != _progress(copy):
                fresh = self._fields(source)
                for name in {field.name for field in fields(Source)} - {"name", "trace"}:
                    setattr(copy, name, getattr(fresh, name))

    def _fields(self, record: Any) -> Any:
        names = (field.name for field in fields(record) if field.name not in _VOCABULARY)
        return replace(record, **{name: self.copy(getattr(record, name)) for name in names})

    def _call(self, call: Call) -> Call:
        texts, grown = self._texts, 0

        def data(text: str) -> str:
            nonlocal grown
            file = notation.decoration(call.args)
            if file and holds_secrets(file.path):
                return HIDDEN
            if not is_message(text, call.fd):
                return self._disguise(text)
            grown += len(message := other(text)) - len(text)
            return message

        def other(text: str) -> str:
            return texts.plain(without_secrets(text))

        def decorations(text: str) -> str:
            return _DECORATION.sub(lambda found: texts.line(found[0]), text)

        args = decorations(texts.unhexed(call.args))
        if '"' in args:
            args = with_strings(call.name, args, data, other)
            args = args if call.name in CARRIERS else without_secrets(args)
        outcome, result = decorations(texts.unhexed(call.outcome)), call.result
        if grown and result and result > 0:  # the count tells whether a message is whole
            result = max(1, result + grown)
            outcome = re.sub(r"^\w+", str(result), outcome)
        return replace(
            call,
            source=self.copy(call.source),
            args=args,
            outcome=outcome,
            result=result,
            stack=self.copy(call.stack),
        )


def _progress(source: Source) -> tuple[object, ...]:
    return source.lines, source.unread, source.clock, bool(source.skipped), bool(source.cut)


def _guarded(record: Any) -> Any:
    """Without the secrets that only a neighbouring field gives away."""
    if isinstance(record, Setting):
        assignment = f"{record.name}={record.value}"
        return replace(record, value=without_secrets(assignment).partition("=")[2])
    if isinstance(record, ProcessInfo) and record.command:
        line = without_secrets("\0".join(record.command))
        return replace(record, command=tuple(line.split("\0")))
    return record
