"""Dates as spreadsheets and people write them, in UTC unless they say otherwise. Raises ValueError with the cause."""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, tzinfo

from dateutil import parser, tz

YEAR_LAST = re.compile(r"(\d{1,2})([-/.]) ?(\d{1,2})\2 ?(\d{4}|\d\d)(?!\d)")
THREE_PAIRS = re.compile(r"(?:\d\d-\d\d?-\d\d|\d{6})(?!\d)")
SERIAL = re.compile(r"[3-7]\d{4}(?:\.\d+)?")
SERIAL_ZERO = datetime(1899, 12, 30, tzinfo=UTC)
# dateutil reads UTC+2 the POSIX way, as two hours behind.
ZONE_BEFORE_OFFSET = re.compile(r"(?:UTC|GMT)\s*(?=[-+]\d)", re.IGNORECASE)
# A date that comes out differently under these two defaults has a part missing.
DEFAULTS = (datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 3, tzinfo=UTC))


class DateReader:
    """Reads `01/02/2026` in the order that the file's other dates use, and refuses it if they do not tell."""

    def __init__(self, all_cells: Iterable[str]) -> None:
        numbers = [(int(found[1]), int(found[3])) for cell in all_cells if (found := YEAR_LAST.match(cell.strip()))]
        self._day_first = {first > 12 for first, second in numbers if max(first, second) > 12}

    def read(self, text: str) -> datetime:
        text = text.strip()
        if SERIAL.fullmatch(text):  # a date cell formatted as a number
            return SERIAL_ZERO + timedelta(seconds=round(float(text) * 86_400))
        found = YEAR_LAST.match(text)
        if THREE_PAIRS.match(text):
            raise ValueError("may start with the year or end with it; write it as YYYY-MM-DD")
        if found is None:
            return _parse(text, day_first=False)
        if found[2] == ".":
            return _parse(text, day_first=True)
        readings = {_parse(text, day_first) for day_first in self._day_first or (True, False)}
        if len(readings) > 1:
            first, second = sorted(readings)
            raise ValueError(f"may be {first:%Y-%m-%d} or {second:%Y-%m-%d}; write the one that is meant")
        return readings.pop()


def _parse(text: str, day_first: bool) -> datetime:
    text = ZONE_BEFORE_OFFSET.sub("", text)
    try:
        readings = {
            parser.parse(text, default=default, dayfirst=day_first, tzinfos=_zone).astimezone(UTC)
            for default in DEFAULTS
        }
    except LookupError as error:
        raise ValueError("names a time zone; write its offset, such as +01:00") from error
    except (ValueError, ArithmeticError) as error:
        raise ValueError("is not a date; write it as YYYY-MM-DD") from error
    if len(readings) > 1:
        raise ValueError("is not a whole date; write it as YYYY-MM-DD")
    return readings.pop()


def _zone(name: str | None, offset: int | None) -> tzinfo:
    if name and offset is None:
        raise LookupError(name)  # CST, IST and others each stand for several zones
    return tz.tzoffset(None, offset or 0)
