"""Numbers as spreadsheets write them. Raises ValueError with the cause."""

from __future__ import annotations

import re
from collections.abc import Iterable
from decimal import Decimal

SPACING = re.compile(r"(?<=\d)[\s'\u2019_](?=\d{3}(?!\d))")
NOTATIONS = {
    mark: re.compile(
        rf"[-+]?(?=\{mark}?\d)(?:[1-9]\d{{0,2}}(?:\{group}\d{{3}})+|\d*)(?:\{mark}\d*)?(?:[eE](?:-\d{{1,3}}|\+?\d\d?))?"
    )
    for mark, group in ((".", ","), (",", "."))
}


class NumberReader:
    """Reads `1,250` by the decimal mark that the file's other numbers use, and refuses it if they do not tell."""

    def __init__(self, all_cells: Iterable[str], delimiter: str) -> None:
        marks = {mark for cell in all_cells if len(readings := _readings(cell)) == 1 for mark in readings}
        self._marks = marks
        # Spreadsheets that write decimal commas separate with something else.
        self._point_is_usual = not marks and delimiter in (",", "")

    @property
    def point_is_decimal(self) -> bool:
        """Whether `1.250` is read as one and a quarter."""
        return self._marks == {"."} or self._point_is_usual

    def read(self, text: str) -> Decimal:
        readings = _readings(text)
        if not readings:
            raise ValueError("is not a number")
        if len(set(readings.values())) == 1:
            return next(iter(readings.values()))
        if len(self._marks) == 1:
            return readings[next(iter(self._marks))]
        if self._point_is_usual and "." in text:
            return readings["."]
        low, high = sorted(readings.values())
        raise ValueError(f"may be {low} or {high}; write {low}0 or {high}")


def read_count(text: str) -> int:
    """A whole number, with any separator of thousands, or as `200k` or `1M`."""
    digits, scale = text.strip(), 1
    if suffix := {"k": 1_000, "m": 1_000_000}.get(digits[-1:].lower()):
        digits, scale = digits[:-1], suffix
    values = [value * scale for value in _readings(digits).values()]
    whole = [value for value in values if value >= 0 and value == value.to_integral_value()]
    if not whole:
        raise ValueError("is not a whole number")
    return int(max(whole) if scale == 1 else min(whole))


def _readings(text: str) -> dict[str, Decimal]:
    """The value under each decimal mark that fits."""
    text = SPACING.sub("", text.strip().replace("\u2212", "-"))
    return {
        mark: Decimal(text.replace("," if mark == "." else ".", "").replace(",", "."))
        for mark, notation in NOTATIONS.items()
        if notation.fullmatch(text)
    }
