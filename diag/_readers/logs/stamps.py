"""Turns the time stamps of logs into seconds since the epoch."""

import calendar
import re
from datetime import datetime, timedelta
from functools import lru_cache

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
# The abbreviations of German, Dutch, French, Spanish, Italian and Portuguese that differ.
_TRANSLATED = (
    "ene gen janv|fév fev févr|mär mrz mrt maa mars|avr abr|mai mei mag|juin giu|juil lug"
    "|aoû août ago|set sept|okt ott out|nov|dez déc dic"
)
_MONTH_NUMBERS = {
    name: number
    for table in (_TRANSLATED.split("|"), _MONTHS.split())
    for number, names in enumerate(table, 1)
    for name in names.split()
}

CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?"
ISO = rf"\d{{4}}-\d\d-\d\d[T ]{CLOCK}(?:Z| ?[+-]\d\d:?\d\d)?"
SLASHED = rf"\d\d?/\d\d?(?:/\d\d(?:\d\d)?)? {CLOCK}"
NAMED = rf"[^\W\d]{{3,4}}\.? {{1,2}}\d\d? {CLOCK}"
CTIME = rf"[^\W\d]{{2,3}} {NAMED} \d{{4}}"
EPOCH = r"[12]\d{9}(?:\.\d{1,9})?"

_AFTER_MINUTE = re.compile(r"(\d\d(?:[.,]\d+)?) ?(.*)")
_FIELDS = re.compile(r"[^\W\d]{2,}|\d+")


@lru_cache(16)  # a busy log repeats each second
def moment(stamp: str) -> float | None:
    """The time of a stamp in any of the forms above; None if there is no such date."""
    colon = stamp.find(":")
    if colon < 0:
        return float(stamp)
    minute, rest = stamp[: colon + 3], stamp[colon + 4 :]
    try:
        seconds, suffix = (float(rest), "") if "." in rest or len(rest) == 2 else _split(rest)
    except ValueError:
        seconds, suffix = _split(rest)
    start = _minute(minute, suffix)
    return None if start is None else start + seconds


def _split(rest: str) -> tuple[float, str]:
    found = _AFTER_MINUTE.match(rest)
    return (float(found[1].replace(",", ".")), found[2]) if found else (0.0, "")


@lru_cache(256)
def _minute(stamp: str, suffix: str) -> float | None:
    """`suffix` is what follows the seconds: a zone, a year or nothing."""
    *date, hour, minute = _FIELDS.findall(stamp)
    try:
        year, month, day = _date(date, stamp[4] == "-", suffix)
        clock = (month, day, int(hour), int(minute))
        if year is None:
            return _most_recent(*clock)
        local = datetime(year, *clock)
        if not suffix or suffix.isdigit():
            return local.timestamp()
        zone = suffix.replace(":", "").replace("Z", "+0000")
        offset = (int(zone[1:3]) * 3600 + int(zone[3:5]) * 60) * (-1 if zone[0] == "-" else 1)
        return calendar.timegm(local.timetuple()) - offset
    except (ValueError, KeyError, OverflowError, OSError):
        return None


def _date(date: list[str], is_iso: bool, suffix: str) -> tuple[int | None, int, int]:
    if is_iso:
        return int(date[0]), int(date[1]), int(date[2])
    if not date[0].isdigit():
        year = int(suffix) if suffix.isdigit() else None
        return year, _MONTH_NUMBERS[date[-2].lower()], int(date[-1])
    month, day, *years = map(int, date)
    return (years[0] + 2000 * (years[0] < 100) if years else None), month, day


def _most_recent(month: int, day: int, hour: int, minute: int) -> float | None:
    """A date with no year is the last such day, allowing for clocks and zones ahead of ours."""
    limit = datetime.now() + timedelta(days=2)
    for year in range(limit.year, limit.year - 9, -1):
        if (month, day) != (2, 29) or calendar.isleap(year):
            candidate = datetime(year, month, day, hour, minute)
            if candidate <= limit:
                return candidate.timestamp()
    return None


def seconds_apart(earlier: str, later: str) -> float | None:
    """Between two dates as ctime prints them."""
    found = [re.match(CTIME, text) for text in (earlier, later)]
    start, end = (moment(date[0]) if date else None for date in found)
    return None if start is None or end is None else end - start
