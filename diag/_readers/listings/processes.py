"""ps and top, by their header or, without one, by their usual layouts."""

import re
from collections.abc import Sequence

from diag._model.records import Record
from diag._model.snapshots import ProcessInfo, ThreadInfo
from diag._model.source import DAY
from diag._readers.listings.context import Listing, Place

_STAT = r"[RSDTtZI][<NLsl+]{0,5}"
_SHARE = r"\d{1,4}(?:[.,]\d)?"
_AUX = rf"\S+ +\d{{1,7}} +{_SHARE} +{_SHARE} +\d+ +\d+ +\S+ +{_STAT} "
_LAYOUTS = (
    (_AUX, "USER PID %CPU %MEM VSZ RSS TTY STAT START TIME CMD"),
    (r"\S+ +\d+ +\d+ +\d+ +\S+ +\S+ +[\d-]*\d:\d\d:\d\d ", "USER PID PPID C STIME TTY TIME CMD"),
    (
        rf"\d+ +\S+ +\S+ +-?\d+ +\S+ +\S+ +\S+ +[RSDTtZI] +{_SHARE} +{_SHARE} +\d+[:,]",
        "PID USER PR NI VIRT RES SHR S %CPU %MEM TIME+ CMD",
    ),
    (rf"\d+ +\d+ +{_STAT} +(?:[a-z_][\w.]*|-) +\S", "PID PPID STAT WCHAN CMD"),
    (rf"\d+ +\d+ +{_STAT} +[/\[]", "PID PPID STAT CMD"),
    (rf"\d+ +{_STAT} +(?:[a-z_]+_[\w.]*|-) +\S", "PID STAT WCHAN CMD"),
    (rf"\d+ +(?:\?|pts/\d+|tty\d) +{_STAT} +\d+:\d\d ", "PID TTY STAT TIME CMD"),
    (r"\d+ +(?:\?|pts/\d+|tty\d) +[\d-]*\d:\d\d:\d\d ", "PID TTY TIME CMD"),
)
_LAYOUT = re.compile("|".join(f"({pattern})" for pattern, _ in _LAYOUTS), re.ASCII)
_SYNONYMS = {"COMMAND": "CMD", "UID": "USER", "S": "STAT", "LWP": "TID", "SPID": "TID"}
_SYNONYMS |= {"THCNT": "NLWP", "WIDE-WCHAN-COLUMN": "WCHAN"}
_ELAPSED = re.compile(r"(?:\d{1,5}-)?(?:\d\d:){0,2}\d{1,9}", re.ASCII)
_STATE, _CPU = re.compile(_STAT), re.compile(_SHARE, re.ASCII)


class Processes(Listing):
    KIND = "ps"
    START = re.compile(_AUX, re.ASCII)
    _header: Sequence[str] = ()

    def read(self, number: int, text: str) -> Sequence[Record] | None:
        if text.isupper() and "PID" in (words := text.split()) and len(words) > 1:
            if not {"CMD", "COMMAND", "STAT", "WCHAN"}.intersection(words):
                return None
            self._header = words
            return ()
        if self._header and (rows := _rows(self._header, self.place(number, text))):
            return rows
        layout = _LAYOUT.match(text)
        if not layout or not layout.lastindex:
            return None
        return _rows(_LAYOUTS[layout.lastindex - 1][1].split(), self.place(number, text))

    def flush(self) -> Sequence[Record]:
        self._header = ()
        return ()


def _rows(columns: Sequence[str], place: Place) -> list[Record] | None:
    cells = place["text"].split(None, len(columns) - 1)
    row = {_SYNONYMS.get(name, name): cell for name, cell in zip(columns, cells, strict=False)}
    numbers = {name: int(cell) for name, cell in row.items() if cell.isdecimal() and len(cell) < 9}
    is_state = _STATE.fullmatch(row.get("STAT", "S"))
    if len(cells) < len(columns) or "PID" not in numbers or not is_state:
        return None
    pid, state = numbers["PID"], row["STAT"][0] if "STAT" in row else None
    tid, wchan = numbers.get("TID", pid), row.get("WCHAN", "").strip("-?") or None
    command = tuple(row.get("CMD", "").lstrip("\\_| ").split())
    cpu = _CPU.fullmatch(row.get("%CPU", ""))
    thread = ThreadInfo(**place, pid=pid, tid=tid, state=state, wchan=wchan)
    if tid != pid:
        return [thread]
    process = ProcessInfo(
        **place,
        pid=pid,
        name=command[0].rpartition("/")[2].strip("[]:") if command else None,
        state=state,
        parent=numbers.get("PPID"),
        user=row.get("USER"),
        command=command,
        threads=numbers.get("NLWP"),
        age=_seconds(row.get("ELAPSED", "")),
        cpu=float(cpu[0].replace(",", ".")) / 100 if cpu else None,
    )
    return [process, thread] if wchan or "TID" in row else [process]


def _seconds(elapsed: str) -> float | None:
    """The seconds in [[DAYS-]HH:]MM:SS, or in a plain number."""
    if not _ELAPSED.fullmatch(elapsed):
        return None
    parts = reversed(re.split("[-:]", elapsed))
    return sum(int(part) * unit for part, unit in zip(parts, (1, 60, 3600, DAY), strict=False))
