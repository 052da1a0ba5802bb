"""Output with a block of key=value lines for each node or job."""

import re
from collections.abc import Sequence
from typing import ClassVar

from diag._model.snapshots import Row
from diag._readers.limits import LONGEST_ROW
from diag._readers.listings.context import Context, Listing, Place
from diag._readers.settings import syntax_of_line


class Blocks(Listing):
    """Takes no line before a TELLTALE one. A subclass gives the patterns and `row`."""

    HEADER: ClassVar[re.Pattern[str]]  # a block's first line, with a group for its name
    TELLTALE: ClassVar[re.Pattern[str]]  # a line that only this command prints
    PAIR: ClassVar[re.Pattern[str]]  # with groups for the key and the value
    QUOTED: ClassVar[tuple[str, ...]]  # a row stands at the first of these keys that it has
    WIDTH: ClassVar[int | None] = None  # from which a value may go on in the next line
    REACH: ClassVar[int] = 1  # how many lines above the first TELLTALE its HEADER may be

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._name, self._named_at = "", 0
        self._values: dict[str, str] = {}
        self._places: dict[str, Place] = {}
        self._is_open = False
        self._unended: str | None = None  # the key whose value may go on

    def row(self, name: str, values: dict[str, str], place: Place) -> Row | None:
        """What a block says. Its name is empty if the excerpt leaves that out."""
        raise NotImplementedError

    def read(self, number: int, text: str) -> Sequence[Row] | None:
        header = self.HEADER.match(text)
        is_telltale = self.TELLTALE.match(text) and not self.source.name.endswith(".conf")
        is_full = self.WIDTH and (len(text) >= self.WIDTH or text[-1:] == ",")
        unended, self._unended = self._unended, None
        if not is_telltale and not (self._is_open and self._fits(text)):
            if unended and text:
                self._values[unended] = (self._values[unended] + text)[:LONGEST_ROW]
                self._unended = unended if is_full else None
                return ()
            if not header or self._is_open:
                return None
            self._name, self._named_at = header[1], number
            return () if self.context.is_of(self.KIND) else None
        pairs = dict(self.PAIR.findall(text))
        done = []
        if header or (is_telltale and pairs.keys() & self._places.keys()):
            done, self._name = self.flush(), header[1] if header else ""
        elif not self._is_open and number > self._named_at + self.REACH:
            self._name = ""
        self._is_open, self._unended = True, next(iter(pairs), None) if is_full else None
        self._values |= pairs
        self._places |= {key: self.place(number, text) for key in self.QUOTED if key in pairs}
        return done

    def _fits(self, text: str) -> bool:
        is_pair = self.PAIR.match(text) and not syntax_of_line(text)
        return bool(is_pair or self.HEADER.fullmatch(text))

    def flush(self) -> list[Row]:
        places = [self._places[key] for key in self.QUOTED if key in self._places]
        row = self.row(self._name, self._values, places[0]) if places else None
        self._name, self._values, self._places, self._is_open = "", {}, {}, False
        self._unended = None
        return [row] if row else []
