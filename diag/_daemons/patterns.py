"""Matches log messages against the wordings that profiles give. docs/profiles.md has the syntax.

Wordings are not regular expressions, so that none can take more than linear time, and so that
the words of a message can pick out the few that are worth trying.
"""

import re
import string
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Generic, TypeVar

T = TypeVar("T")

LONGEST_MESSAGE = 32_768

_BRACES = re.compile(r"\{([^{}]*)\}")
_FIELD_NAME = re.compile(r"[a-z][a-z_]*")
_NUMBERS = "code count errno have limit line pid port signal status uid want"
_FREE_TEXT = ("message", "reason", "setting", "when")
_WORD = r"[\w@+-](?:[\w.@+-]{0,253}\w)?"
_SHAPES = {
    **dict.fromkeys(_NUMBERS.split(), r"-?[0-9]{1,18}"),
    "job": r"[0-9]{1,18}(?:[._+\[][\w.+\[\]-]{0,253}[\w\]])?",  # 12, 12_4, 12[4].head
    "seconds": r"[0-9]{1,12}(?:\.[0-9]{1,9})?",
    "path": r"\.{0,2}/[^\s\"'`,:;()<>\u2018\u2019]{0,1024}",
    "device": r"[0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}(?:\.[0-7])?",  # on the PCI bus
    "cgroup": r"\S{1,1024}",
    "file": r"[^\s\"'`,:;()<>\u2018\u2019]{0,1024}\w",
    "host": rf"\[[0-9a-f:]{{2,45}}\]|{_WORD}",
    "hosts": r"[\w.,\[\]-]{0,30000}[\w\]]",
}
# Other things are written like `host:port`: a time, a place in the source, a labelled number.
_NO_ENDPOINT = (
    r"(?![0-9]+:|[\w-]+:(?:0|[0-9]+[:.][0-9])|[\w.-]+\.(?:c|cc|cpp|go|h|java|js|py|rb|rs):"
    r"|(?:code|errno|error|fd|line|pid|port|rc|status):)"
)
_LETTERS = bytes(
    ord(chr(byte).lower()) if chr(byte) in string.ascii_letters else 32 for byte in range(256)
)


def words_of(text: str) -> list[bytes]:
    """The runs of ASCII letters, in lower case."""
    return text.encode("ascii", "replace").translate(_LETTERS).split()


class Wording:
    """One way of saying something. Raises ValueError if it is malformed."""

    def __init__(self, text: str) -> None:
        self.text = text
        outside = _BRACES.sub(" ", text)
        if "{" in outside or "}" in outside:
            raise ValueError("its braces do not pair up")
        names = [inside.partition("=")[0] for inside in _BRACES.findall(text) if _is_field(inside)]
        if len(set(names)) < len(names) or not all(map(_FIELD_NAME.fullmatch, names)):
            raise ValueError("each field needs a lower-case name of its own")
        if any("..." in inside for inside in _BRACES.findall(text)):
            raise ValueError("... cannot stand inside braces")
        self.fields = frozenset(names)
        choices = [_choices(inside) for inside in _BRACES.findall(text)]
        fixed = frozenset(words_of(outside))
        # A message has all the words of one of these.
        self.word_sets = [fixed] if fixed else next(filter(all, choices), [])
        if not self.word_sets:
            raise ValueError("it needs at least one fixed word")
        self.fewest_words = len(fixed) + sum(min(map(len, each)) for each in choices)

    @cached_property
    def _parts(self) -> list[re.Pattern[str]]:
        return [re.compile(_pattern(part.strip()), re.I) for part in self.text.split("...")]

    def match(self, message: str) -> tuple[int, dict[str, str]] | None:
        """Where the wording begins in the message, and its fields."""
        if not (parts := self.parts_in(message)):
            return None
        fields = {name: text for part in parts for name, text in part.groupdict().items() if text}
        return parts[0].start(), fields

    def parts_in(self, message: str) -> list[re.Match[str]]:
        """A match for each piece between the dots; none unless they are all there."""
        parts, position = [], 0
        for part in self._parts:
            if not (found := part.search(message, position, LONGEST_MESSAGE)):
                return []
            parts.append(found)
            position = found.end()
        return parts


Wordings = tuple[tuple[str, Wording], ...]  # each with its kind of fact, in the order to try them


def _is_field(inside: str) -> bool:
    return "|" not in inside or bool(re.match(r"\w+=", inside))


def _choices(inside: str) -> list[frozenset[bytes]]:
    """The words of each alternative in a pair of braces; none for a field that takes any text."""
    texts = inside.partition("=")[2] if _is_field(inside) else inside
    return [frozenset(words_of(text)) for text in texts.split("|")]


def _literal(text: str) -> str:
    return r"\s+".join(map(re.escape, re.split(" +", text)))


def _pattern(part: str) -> str:
    start = "^" if part.startswith("^") else r"(?<![a-z])" if part[:1].isalpha() else ""
    if part.startswith("{"):
        start = r"(?<![\w./,\[\]-])"
    end = r"\s*$" if part.endswith("$") else r"(?![a-z])" if part[-1:].isalpha() else ""
    pieces = _BRACES.split(part.removeprefix("^").removesuffix("$"))
    for index, piece in enumerate(pieces):
        is_last = index == len(pieces) - 2 and not pieces[-1]
        is_endpoint = pieces[index : index + 3] == ["host", ":", "port"]
        pieces[index] = _braced(piece, is_last) if index % 2 else _literal(piece)
        if is_endpoint:
            pieces[index] = _NO_ENDPOINT + pieces[index]
    return start + "".join(pieces) + end


def _braced(inside: str, is_last: bool) -> str:
    if not _is_field(inside):
        return f"(?:{'|'.join(map(_literal, inside.split('|')))})"
    name, _, choices = inside.partition("=")
    if choices:
        shape = "|".join(map(_literal, choices.split("|")))
    elif name in _FREE_TEXT:
        shape = r"\S.{0,400}" if is_last else r"\S.{0,400}?"
    else:
        shape = _SHAPES.get(name, _WORD)
    return f"(?P<{name}>{shape})"


class Index(Generic[T]):
    """Finds the wordings all of whose fixed words are in a message, in the order given."""

    def __init__(self, entries: Iterable[tuple[Wording, T]]) -> None:
        self._rows = [(order, wording, value) for order, (wording, value) in enumerate(entries)]
        self._by_word: dict[bytes, list[tuple[frozenset[bytes], int]]] = defaultdict(list)
        for order, wording, _ in self._rows:
            for words in wording.word_sets:
                longest = max(sorted(words), key=len)  # likely to be the rarest
                self._by_word[longest].append((words, order))
        self._keys = frozenset(self._by_word)

    def candidates(self, message: str) -> list[tuple[int, Wording, T]]:
        words = words_of(message)
        keys = self._keys.intersection(words)
        if not keys:
            return []
        present = set(words)
        found = {order for key in keys for needed, order in self._by_word[key] if needed <= present}
        return [self._rows[order] for order in sorted(found)]
