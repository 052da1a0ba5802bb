"""--since and --until."""

import math
import re
import time
from collections.abc import Iterable, Iterator
from datetime import date, datetime, timedelta

from diag._model.errors import DiagError
from diag._model.events import Forking, Remark, Unfinished
from diag._model.logs import LogRun
from diag._model.records import Record
from diag._model.source import DAY, Clock
from diag._readers.limits import MOST_NAMED

Moment = str | datetime | None

_AGO = re.compile(
    r"-?(\d{1,6}(?:\.\d+)?) ?(s|sec|second|m|min|minute|h|hour|d|day|w|week)s?(?: ago)?"
)
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": DAY, "w": 7 * DAY}
_BY_DATE = re.compile(r"\[\d{4}-\d\d-\d\dT")
_CLOCK = re.compile(r"(\d\d?):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")


def _parse(moment: Moment, unbounded: float) -> tuple[float, float | None]:
    """Seconds since the epoch and, for a time with no date, since midnight."""
    if not isinstance(moment, str):
        return moment.timestamp() if moment else unbounded, None
    text, midnight = moment.strip(), datetime.combine(date.today(), datetime.min.time())
    if text in ("today", "yesterday"):
        return (midnight - timedelta(days=0 if text == "today" else 1)).timestamp(), None
    if ago := _AGO.fullmatch(text):
        return time.time() - float(ago[1]) * _UNITS[ago[2][0]], None
    if re.fullmatch(r"@?\d{9,10}(?:\.\d+)?", text):
        return float(text.lstrip("@")), None
    if (clock := _CLOCK.fullmatch(text)) and int(clock[1]) < 24:
        seconds = int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3] or 0)
        return (midnight + timedelta(seconds=seconds)).timestamp(), seconds
    try:
        return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp(), None
    except (ValueError, OverflowError):
        raise DiagError(
            f"Cannot read '{moment}' as a time.",
            "Write '2024-03-01 14:30', '14:30' for today, or '2h' for two hours ago.",
        ) from None


class Window:
    """Keeps what lies between two moments, and what has no time to compare."""

    def __init__(self, since: Moment, until: Moment) -> None:
        (first, early), (last, late) = _parse(since, -math.inf), _parse(until, math.inf)
        if first > last:
            raise DiagError("--since is later than --until.", "Swap them, or give both a date.")
        self._bounds = {Clock.EPOCH: (first, last)}
        if (since is None or early is not None) and (until is None or late is not None):
            self._bounds[Clock.TIME_OF_DAY] = (early or 0, math.inf if late is None else late)
        self._kept = self._dropped = False
        self._span: tuple[float, ...] = ()  # the first and last date of what was dropped
        self._undated: dict[str, None] = {}

    @property
    def since(self) -> float:
        return self._bounds[Clock.EPOCH][0]

    def note_dropped(self, moment: float) -> None:
        """Something of this date lies outside."""
        self._dropped = True
        self._span = min((moment, *self._span)), max((moment, *self._span))

    def kept(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            if type(record) is LogRun:
                yield from self._kept_of(record)
            elif self._keeps(record):
                yield record

    def _kept_of(self, run: LogRun) -> Iterable[Record]:
        """Lines that begin with a date sort by it, so the least and the greatest span the rest."""
        ends = [run.line(run.texts.index(end(run.texts))) for end in (min, max)]
        early, late = (end.time if _BY_DATE.match(end.text) else None for end in ends)
        first, last = self._bounds[Clock.EPOCH]
        if early and late and early <= late:
            if first <= early and late <= last:
                self._kept = True
                return [run]
            if late < first or last < early:
                self.note_dropped(early)
                self.note_dropped(late)
                return []
        return filter(self._keeps, run)

    def _keeps(self, record: Record) -> bool:
        timed = record.call if isinstance(record, Forking | Unfinished) else record
        moment, source = getattr(timed, "time", None), getattr(timed, "source", None)
        if moment is None or source is None:
            return True
        if source.clock not in self._bounds:
            self._undated[source.name] = None
        first, last = self._bounds.get(source.clock, (-math.inf, math.inf))
        if moment <= last and (first <= moment or isinstance(record, Unfinished)):
            self._kept = True
            return True
        self._dropped = True
        if source.clock is Clock.EPOCH:
            self.note_dropped(moment)
        return False

    def finish(self) -> list[Record]:
        """A remark on the inputs that have no dates. Raises DiagError if nothing was kept."""
        if self._dropped and not self._kept:
            span = " to ".join(time.strftime("%F %T", time.localtime(end)) for end in self._span)
            raise DiagError(
                "Nothing in the input lies between --since and --until.",
                f"It runs from {span}." if span else "Widen them.",
            )
        names = ", ".join(list(self._undated)[:MOST_NAMED])
        remark = Remark(f"--since and --until do not narrow {names}: it has no dates.")
        return [remark] if names else []
