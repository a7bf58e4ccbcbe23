"""The numbers in a text, by value."""

from __future__ import annotations

import re
from functools import lru_cache

# It begins with a plain digit, which lets the search skip through prose; what precedes is looked at afterwards.
NUMBER = re.compile(r"[0-9](?:[0-9]|[.,'\u00a0\u202f](?=[0-9])| (?=[0-9]{3}\b))*")
SCALE = re.compile(r" ?(%|percent\b|per cent\b|thousand\b|million\b|billion\b|trillion\b|bn\b|[kKMB]\b)")
SCALES = {
    **dict.fromkeys(("%", "percent", "per cent"), 0.01),
    **dict.fromkeys(("thousand", "k", "K"), 1e3),
    **dict.fromkeys(("million", "M"), 1e6),
    **dict.fromkeys(("billion", "bn", "B"), 1e9),
    "trillion": 1e12,
}
WITH_POINT = re.compile(r"(?:\d{1,3}(?:[,' \u00a0\u202f]\d{2,3})*[,' \u00a0\u202f]\d{3}|\d+)(?:\.(\d+))?")
WITH_COMMA = re.compile(r"(?:\d{1,3}(?:[.' \u00a0\u202f]\d{3})+|\d+)(?:,(\d+))?")
PIECE = re.compile(r"\d+(?:\.\d+)?")
UNITS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
TEENS = ["eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"]
TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
SPELLINGS = {
    **{11 + n: [word] for n, word in enumerate(TEENS)},
    **{20 + 10 * n: [word] for n, word in enumerate(TENS)},
    **{
        21 + 10 * n + m: [f"{ten}-{unit}", f"{ten} {unit}"]
        for n, ten in enumerate(TENS)
        for m, unit in enumerate(UNITS)
    },
    **{100 * (n + 2): [f"{unit} hundred"] for n, unit in enumerate(UNITS[1:])},
    12: ["twelve", "dozen"],
    100: ["hundred"],
    1000: ["thousand"],
}

Reading = tuple[float, float]  # a value, and how far from it one may lie that was rounded to it


def readings(number: re.Match[str]) -> list[Reading]:
    """Several, since 1.500 is not the same everywhere, and 15% may have been 0.15."""
    found = _plain_readings(number[0])
    if scale := SCALE.match(number.string, number.end()):
        factor = SCALES[scale[1]]
        return [*found, *((value * factor, margin * factor) for value, margin in found)]
    return list(found)


@lru_cache(maxsize=4096)
def _plain_readings(digits: str) -> tuple[Reading, ...]:
    found = []
    for notation in (WITH_POINT, WITH_COMMA):
        if written := notation.fullmatch(digits):
            unit = 10.0 ** -len(written[1] or "")
            found.append((float(re.sub(r"\D", "", digits)) * unit, unit / 2))
    return tuple(found)


def values_in(text: str) -> list[float]:
    values: list[float] = []
    for number in NUMBER.finditer(text):
        values += [value for value, _ in readings(number)]
        if not number[0].isdigit():  # it may be a list, a row of CSV or a date
            values += map(float, PIECE.findall(number[0]))
    return values


def is_spelt_out(value: float, texts: list[str]) -> bool:
    words = SPELLINGS.get(int(value), []) if value.is_integer() else []
    return any(form in text for word in words for form in (word, word.capitalize()) for text in texts)
