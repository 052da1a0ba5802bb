"""Lines of configuration, in a file of their own or in a paste."""

import re
from collections.abc import Iterable, Iterator, Sequence

from diag._model.secrets import HIDDEN
from diag._model.snapshots import Setting
from diag._model.source import Source
from diag._readers.limits import LONGEST_ROW
from diag._readers.listings.context import Context, Listing
from diag._readers.settings import Syntax, syntax_of_file, syntax_of_line

_COMMENT = re.compile(r"(?<![^ \t])#.*")
_SECRET = re.compile(r"(?i)pass(?:word)?$|secret$|token$")


class Configuration(Listing):
    KIND = "configuration"

    def __init__(self, context: Context, known: Syntax | None = None) -> None:
        super().__init__(context)
        self._known, self._by_path = known, syntax_of_file(self.source.name)
        self._above: Syntax | None = None
        self._begun: Setting | None = None  # one that ends in a backslash
        self._last = 0  # the latest line that was not blank

    def read(self, number: int, text: str) -> Sequence[Setting] | None:
        if not text:
            return None
        is_next, self._last = number == self._last + 1, number
        if not (bare := _COMMENT.sub("", text).rstrip()):
            return None
        done = []
        if self._begun and is_next and len(self._begun.text) < LONGEST_ROW:
            self._begun.text = _COMMENT.sub("", self._begun.text).rstrip()[:-1] + text
            self._begun.value += bare
        elif row := self._setting(number, text, bare):
            done, self._begun = self._ended(), row
        else:
            return None
        if not bare.endswith("\\"):
            return done + self._ended()
        self._begun.value = self._begun.value[:-1]
        return done

    def flush(self) -> Sequence[Setting]:
        self._above = None
        return self._ended()

    def _setting(self, number: int, text: str, bare: str) -> Setting | None:
        syntax = self._known or syntax_of_line(bare)
        if not syntax and self._above and re.match(self._above.follower, bare):
            syntax = self._above
        if not syntax and not self.context.command:
            syntax = self._by_path
        self._above = None
        if not syntax or not (found := re.fullmatch(syntax.line, bare)):
            return None
        self._above = syntax
        place = self.place(number, text)
        return Setting(**place, format=syntax.format, name=found[1], value=found[2])

    def _ended(self) -> list[Setting]:
        row, self._begun = self._begun, None
        if not row:
            return []
        row.value = row.value.strip()
        if _SECRET.search(row.name):
            row.text, row.value = f"{row.name}={HIDDEN}", HIDDEN
        return [row]


def read_settings(source: Source, lines: Iterable[str], syntax: Syntax) -> Iterator[Setting]:
    """The settings of a whole file whose syntax is known."""
    rows = Configuration(Context(source), syntax).read_all(enumerate(lines, 1))
    return (row for row in rows if isinstance(row, Setting))
