"""The table of strace -c and ltrace -c, with any choice of columns."""

import re
from collections.abc import Sequence

from diag._model.events import CallTotal
from diag._model.source import Source
from diag._model.syscalls import SYSCALLS
from diag._readers.strace.grammar import UNNAMED

WIDEST_ROW = 200

_COLUMN = re.compile(r"% time|seconds|usecs/call|calls|errors|syscall|function|shortest|longest")
_USUAL = ["% time", "seconds", "usecs/call", "calls", "errors", "syscall"]
_RULE = re.compile(r"-{4,}(?: +-{4,})+$|System call usage summary for ")
_UNDEFINED = re.compile(r"^-?nan")  # the share of no time at all
_NUMBER = re.compile(r"\d{1,18}(?:[.,]\d{1,9})?", re.ASCII)
START = re.compile(r"% time |-{4,} +-{4,}|\d{1,3}[.,]\d\d +\d+[.,]\d{6} ")


class SummaryReader:
    def __init__(self) -> None:
        self._columns: list[str] | None = None

    def read(self, source: Source, number: int, text: str) -> Sequence[CallTotal] | None:
        if len(text) > WIDEST_ROW or not (self._columns or "calls" in text or START.match(text)):
            return None
        if not _COLUMN.sub("", text).strip() and "calls" in (columns := _COLUMN.findall(text)):
            self._columns = columns
            return ()
        if _RULE.match(text):
            return () if self._columns else None
        columns, cells = self._columns or _USUAL, _UNDEFINED.sub("0.00", text).split()
        if len(cells) == len(columns) - 1:
            columns = [column for column in columns if column != "errors"]
        if "total" in (*cells[:1], *cells[-1:]) and any(map(_NUMBER.fullmatch, cells)):
            return ()
        row = dict(zip(columns, cells, strict=False))
        library = "function" in row
        name = row.pop("function" if library else "syscall", "")
        if len(cells) != len(columns) or not name or not all(map(_NUMBER.fullmatch, row.values())):
            return None
        if not self._columns and name not in SYSCALLS:
            return None
        if UNNAMED.match(name):
            return ()
        value = {column: float(cell.replace(",", ".")) for column, cell in row.items()}
        calls, errors = int(value["calls"]), int(value.get("errors", 0))
        source.taken_as("ltrace -c" if library else "strace -c")
        seconds = value.get("seconds", 0.0)
        return [CallTotal(source, number, text, name, calls, errors, seconds, library)]
