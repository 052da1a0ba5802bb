"""Learns from records, and makes copies of them that are fit to be saved and sent."""

import re
from dataclasses import fields, is_dataclass, replace
from functools import partial
from typing import Any

from diag._model import notation
from diag._model.calls import WRITES, Call, Frame
from diag._model.diagnosis import Subject
from diag._model.events import CallTotal, Gap, LibraryCall, Signal
from diag._model.files import Endpoint
from diag._model.logs import LogRun, shapes_of
from diag._model.payloads import CARRIERS, discreet_line, is_message, with_strings
from diag._model.secrets import HIDDEN, holds_secrets, without_secrets
from diag._model.snapshots import GroupLimit, Job, Limit, Node, ProcessInfo, Setting, Statistic
from diag._model.source import Source
from diag._redaction.clues import ROW_CLUES, learn_by_clues
from diag._redaction.data import Disguise
from diag._redaction.runs import Runs
from diag._redaction.settings import learn_from_setting
from diag._redaction.texts import Texts
from diag._redaction.words import NAMING, VOCABULARY

_NAMED_ALIKE = Limit | GroupLimit | Signal | CallTotal | LibraryCall | Statistic  # at every site
_DECORATION = re.compile(rf"(?<=[\dD]){notation.DECORATION}")
_COMMENT = re.compile(r"[ \t]+#.*")
LONGEST_LINE = 2000  # of those that are written in pieces
MOST_WRITERS = 100


class Records:
    def __init__(self, texts: Texts) -> None:
        self._texts = texts
        self._plain = partial(texts.plain, is_evidence=True)
        self._line = partial(texts.line, is_evidence=True)
        self._disguise = Disguise(self._plain)
        self._sources: dict[Source, Source | None] = {}  # each with its copy
        self._unended: dict[int, str] = {}  # by thread
        self._runs = Runs(self.learn, self.copy, texts.names)

    def learn(self, value: Any) -> None:
        """Learn the names in a record, or in any part of one."""
        if isinstance(value, Call):
            if '"' in value.args or "</" in value.args:
                self._texts.learn(value.args)
            if value.fd in (1, 2) and value.name in WRITES:
                self._learn_from_pieces(value)
        elif isinstance(value, Source):
            if value not in self._sources:
                self._sources[value] = None
                self._learn_fields(value)
        elif isinstance(value, LogRun):
            self._runs.learn(value)
        elif isinstance(value, str):
            self._texts.learn(value)
        elif isinstance(value, Endpoint) and value.port is not None and ":" not in value.host:
            self._texts.names.learn_host(value.host)
        elif isinstance(value, list | tuple):
            for item in value:
                self.learn(item)
        elif is_dataclass(value):
            self._learn_fields(value)

    def _learn_from_pieces(self, call: Call) -> None:
        """Learn from a message that an unbuffered stream writes in several calls."""
        data, begun = call.data, self._unended.pop(call.tid, "")
        text = begun + data.decode("latin-1")
        if begun and "\n" in text:
            self._texts.learn(text.partition("\n")[0])
        rest = text.rpartition("\n")[2]
        if 0 < len(rest) < LONGEST_LINE and len(data) >= (call.result or 0):
            self._unended[call.tid] = rest
        if len(self._unended) > MOST_WRITERS:
            del self._unended[next(iter(self._unended))]

    def _learn_fields(self, record: Any) -> None:
        names = self._texts.names
        for field in ("host", "hosts", "nodes", "other_nodes", "address"):
            if hosts := getattr(record, field, None):
                names.learn_host(hosts)
        if user := getattr(record, "user", None):
            names.learn_user(user)
        if _counts_a_user(record):
            names.learn_user(record.name)
        if isinstance(record, Setting):
            learn_from_setting(record, names)
        if isinstance(record, Node):
            names.learn_host(record.name)
        if isinstance(record, Node | Job):
            learn_by_clues(ROW_CLUES, record.text, names)
        if isinstance(record, Job | Subject):  # an id may end in the name of its server
            job = record.id if isinstance(record, Job) else record.job or ""
            names.learn_host(job.partition(".")[2])
        for field in _free_fields(record):
            self.learn(getattr(record, field))

    def copy(self, value: Any) -> Any:
        if isinstance(value, Call):
            return self._call(value)
        if isinstance(value, Source):
            self._sources[value] = self._sources.get(value) or self._fields(value)
            return self._sources[value]
        if isinstance(value, LogRun):
            texts = list(self._runs.rewritten(value))
            source, host = self.copy((value.source, value.host))
            return replace(value, source=source, host=host, texts=texts, shapes=shapes_of(texts))
        if isinstance(value, Setting):
            return self._setting(value)
        if type(value) is str:
            return self._line(discreet_line(value))
        if isinstance(value, Endpoint):
            return value._replace(host=self._plain(value.host))
        if isinstance(value, Frame):
            return value._replace(library=self._texts.plain(value.library))
        if isinstance(value, list | tuple):
            return type(value)(map(self.copy, value))
        if isinstance(value, dict):
            return {key: self.copy(item) for key, item in value.items()}
        if isinstance(value, LibraryCall):  # its arguments alone do not show that they are data
            name = value.name.removeprefix("SYS_")
            value = replace(value, args=with_strings(name, value.args, self._disguise, str))
        if isinstance(value, ProcessInfo) and value.command:  # an option tells of the next word
            line = without_secrets("\0".join(value.command))
            value = replace(value, command=tuple(line.split("\0")))
        return self._fields(value) if is_dataclass(value) else value

    def complete_sources(self) -> None:
        """A source is filled in as it is read: learn from it again, and forget its copy."""
        self._sources = dict.fromkeys(self._sources)
        for source in self._sources:
            self._learn_fields(source)

    def _setting(self, setting: Setting) -> Setting:
        """A copy without its comment, which can name anyone."""
        text = _COMMENT.sub("", setting.text)
        if setting.format == "nsswitch":  # dns and ldap are no hosts here
            return replace(setting, source=self.copy(setting.source), text=text)
        value = without_secrets(f"{setting.name}={setting.value}").partition("=")[2]
        copy: Setting = self._fields(replace(setting, text=text, value=value))
        return replace(copy, name=self._texts.plain(setting.name))

    def _fields(self, record: Any) -> Any:
        copies = {name: self.copy(getattr(record, name)) for name in _free_fields(record)}
        return replace(record, **copies)

    def _call(self, call: Call) -> Call:
        texts, grown = self._texts, 0

        def data(text: str) -> str:
            nonlocal grown
            if holds_secrets(notation.decoration(call.args)):
                return HIDDEN
            if not is_message(text, call.fd):
                return self._disguise(text)
            grown += len(message := other(text)) - len(text)
            return message

        def other(text: str) -> str:
            return self._plain(without_secrets(text))

        def decorations(text: str) -> str:
            return _DECORATION.sub(lambda found: self._line(found[0]), text)

        args = decorations(texts.unhexed(call.args))
        if '"' in args:
            args = with_strings(call.name, args, data, other, texts.without_cut_name)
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


def _free_fields(record: Any) -> list[str]:
    """The names of the fields whose values may differ from site to site."""
    fixed = VOCABULARY
    if isinstance(record, Gap):
        fixed = fixed | {"reason"}
    if isinstance(record, _NAMED_ALIKE) and not _counts_a_user(record):
        fixed = fixed | {"name"}
    return [field.name for field in fields(record) if field.name not in fixed]


def _counts_a_user(record: Any) -> bool:
    return isinstance(record, Statistic) and record.section in NAMING["user_statistics"]
