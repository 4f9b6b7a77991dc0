"""Times as people type them, and where they fall on the fleet's clock."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone, tzinfo
from functools import cache
from typing import NamedTuple

from dateutil import parser

from courier.core.errors import InputError

DAY_S = 86_400
DATE_ORDERS = ("dmy", "mdy")

_NUMERIC_DATE = re.compile(r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
# What dateutil does not know, or misreads in silence: it drops the minutes of 9.30 pm, and reads GMT+1 as POSIX does.
_SPELLINGS = (
    (r"\bnoon\b", "12:00"),
    (r"(?<!\S)(\d\d?)\.(\d\d)(?= ?[ap]\.?m|$)", r"\1:\2"),
    (r"(GMT|UTC) ?(?=[-+]\d)", ""),
)
# Two defaults that differ in year, month, day and hour. What a text leaves out comes back different.
_DEFAULTS = datetime(1904, 1, 1, 0), datetime(1908, 3, 2, 1)


class Moment(NamedTuple):
    """On the calendar: a day's ordinal if it has a date, and the seconds since midnight if it has a time."""

    day: int | None
    seconds: float | None


class Calendar:
    """Reads the dates and clock times of one file. Those with a time zone are all told in the first one's."""

    def __init__(self, texts: Iterable[str], date_order: str | None = None) -> None:
        if date_order not in (None, *DATE_ORDERS):
            raise InputError(f"--dates must be dmy or mdy, not '{date_order}'.")
        dates = [match for text in texts if (match := _NUMERIC_DATE.search(text))]
        shown = {"dmy" for m in dates if int(m[1]) > 12 or m[2] == "."} | {"mdy" for m in dates if int(m[3]) > 12}
        self._order = date_order or (shown.pop() if len(shown) == 1 else None)
        self._zone: tzinfo | None = None
        self.read = cache(self._read)

    def is_ambiguous(self, text: str) -> bool:
        """Whether its day and month could be the other way round. Then `read` takes the day to be first."""
        match = _NUMERIC_DATE.search(text)
        return bool(
            match and not self._order and int(match[1]) != int(match[3]) and max(int(match[1]), int(match[3])) <= 12
        )

    def _read(self, text: str) -> Moment | None:
        plain, day_first = text[:100], self._order != "mdy" and bool(_NUMERIC_DATE.search(text))
        for spelling, meant in _SPELLINGS:
            plain = re.sub(spelling, meant, plain, flags=re.IGNORECASE)
        try:
            one, other = (parser.parse(plain, default=each, dayfirst=day_first, tzinfos=_zone) for each in _DEFAULTS)
            is_timed, is_dated = one.hour == other.hour, one.date() == other.date()
            if not (is_dated or (is_timed and (one.date(), other.date()) == tuple(map(datetime.date, _DEFAULTS)))):
                return None
            self._zone = self._zone or one.tzinfo
            local = one.astimezone(self._zone) if one.tzinfo else one
        except (ValueError, OverflowError):
            return None
        if local.tzname() != one.tzname():
            raise InputError(f"The time '{text}' is ambiguous beside other zones. Give offsets, as in 9:00-05:00.")
        seconds = (local - local.replace(hour=0, minute=0, second=0, microsecond=0)).total_seconds()
        return Moment(local.toordinal() if is_dated else None, seconds if is_timed else None)


def _zone(name: str | None, offset_s: int | None) -> timezone | None:
    """A zone that is only named, such as EST, is taken to be the campus's own. It keeps its name, to bar any other."""
    if offset_s is not None:
        return timezone(timedelta(seconds=offset_s), "")
    return timezone(timedelta(), name) if name else None


class Epoch(NamedTuple):
    """Where zero of the fleet's clock falls on the calendar."""

    day: int | None
    seconds: float

    def on_clock(self, moment: Moment, unless_timed_s: float = 0.0) -> float:
        """A time with no date is on the day of the start."""
        days = 0 if moment.day is None or self.day is None else moment.day - self.day
        return days * DAY_S + (unless_timed_s if moment.seconds is None else moment.seconds) - self.seconds

    def __str__(self) -> str:
        moment = datetime.fromordinal(self.day or 1) + timedelta(seconds=round(self.seconds) % DAY_S)
        return str(moment if self.day else moment.time())
