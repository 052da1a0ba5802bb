"""Learns from and rewrites a long log once for all its lines that differ only in plain numbers."""

import re
from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

from diag._model.logs import LogLine, LogRun, parts_at
from diag._redaction.names import Names

MOST_KINDS, LONGEST = 20_000, 500  # of lines that are remembered
# No name or address is written so. Any other digits may be part of one.
_PLAIN_NUMBER = re.compile(r"(?<=[ =(])[0-9]+(?:[_+][0-9]+)?(?=[ ()]|[,:] |$)")
_DIGITS = re.compile("[0-9]+")
_WORD = re.compile("[^ =]+")


class _Layout(NamedTuple):
    """Where the digits of one shape of line are."""

    frame: int  # the length of what precedes the message
    plain: list[slice]  # with those of the frame
    words: list[slice]  # that hold the other digits
    plain_in: Callable[[str], tuple[str, ...]]
    others_in: Callable[[str], Hashable]


class Runs:
    def __init__(
        self, learn: Callable[[LogLine], None], rewrite: Callable[[str], str], names: Names
    ) -> None:
        self._learn, self._rewrite, self._names = learn, rewrite, names
        self._layouts: dict[bytes, _Layout] = {}
        self._learned: set[Hashable] = set()
        self._templates: dict[Hashable, str | None] = {}

    def learn(self, run: LogRun) -> None:
        self._templates.clear()
        for index, kind, layout in self._kinds(run):
            if kind and not self._learned.isdisjoint((run.shapes[index], kind)):
                continue
            self._learn(line := run.line(index))
            if layout:  # a host is known by its shape, so its other numbers teach nothing
                is_all = all(self._names.is_host(line.text[word]) for word in layout.words)
                self._learned.add(run.shapes[index] if is_all else kind)

    def rewritten(self, run: LogRun) -> Iterator[str]:
        for index, kind, layout in self._kinds(run):
            text = run.texts[index]
            if layout and kind not in self._templates:
                self._templates[kind] = self._template(text, layout)
            template = self._templates.get(kind)
            yield template % layout.plain_in(text) if template and layout else self._rewrite(text)

    def _kinds(self, run: LogRun) -> Iterator[tuple[int, Hashable, _Layout | None]]:
        """For each line: its place, all of it but its plain numbers, and its layout."""
        for remembered in (self._layouts, self._learned, self._templates):
            if len(remembered) > MOST_KINDS:
                remembered.clear()
        for index, shape in enumerate(run.shapes):
            if len(shape) > LONGEST:
                yield index, None, None
                continue
            layout = self._layouts.get(shape)
            layout = layout or self._layouts.setdefault(shape, _layout_of(run.line(index)))
            yield index, (shape, layout.others_in(run.texts[index])), layout

    def _template(self, text: str, layout: _Layout) -> str | None:
        """The rewritten line with %s for its plain numbers; None if one is a secret."""
        for place in layout.plain:  # a password of 0 is none, so try others
            text = text[: place.start] + re.sub("[0-9]", "1", text[place]) + text[place.stop :]
        copy = self._rewrite(text)
        places = _plain_numbers(copy, layout.frame)
        if [copy[place] for place in places] != [text[place] for place in layout.plain]:
            return None
        ends = zip(
            [0, *(each.stop for each in places)],
            [*(each.start for each in places), None],
            strict=True,
        )
        return "%s".join(copy[start:end].replace("%", "%%") for start, end in ends)


def _layout_of(line: LogLine) -> _Layout:
    frame = len(line.text) - len(line.message)
    plain = _plain_numbers(line.text, frame)
    rest = list(line.text)
    for place in plain:
        rest[place] = "_" * (place.stop - place.start)
    found = (word for word in _WORD.finditer("".join(rest)) if _DIGITS.search(word[0]))
    words = [slice(*word.span()) for word in found]
    return _Layout(frame, plain, words, parts_at(plain), parts_at(words))


def _plain_numbers(text: str, frame: int) -> list[slice]:
    found = (*_DIGITS.finditer(text, 0, frame), *_PLAIN_NUMBER.finditer(text, frame))
    return [slice(*each.span()) for each in found]
