"""Scores, costs and latencies as people and programs write them. Raises ValueError with the cause."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache

from spanloom_core.experiments.results import LARGEST_VALUE
from spanloom_core.tabular.numbers import NumberReader

NOTHING = {"", "-", "nan", "null", "none", "na", "n/a", "<na>", "error", "errored", "timeout", "skipped"}
SPREADSHEET_ERRORS = {"#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
OUTCOMES = dict.fromkeys(("true", "pass", "passed", "yes", "correct"), 1.0) | dict.fromkeys(
    ("false", "fail", "failed", "no", "incorrect"), 0.0
)
UNITS = re.compile(r"^'|^(?:us)?\$\s*|\s*(?:%|\$|usd|ms)$")
# As a program writes a number, unless it could also be thousands, such as 1.250.
PLAIN = re.compile(r"(?!-?[1-9]\d{0,2}\.\d{3}(?!\d))-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?", re.ASCII)
DIGITS_TO_ONE = str.maketrans("23456789", "1" * 8)


class Numbers:
    """Reads a file's numbers, by the decimal mark that they use between them."""

    def __init__(self, cells: Iterable[object], delimiter: str) -> None:
        shapes = {cell.translate(DIGITS_TO_ONE) for cell in cells if isinstance(cell, str)}  # far fewer, and as telling
        self._read = cache(NumberReader(map(_bare, shapes), delimiter).read)

    def score(self, cell: object) -> float | None:
        if isinstance(cell, bool):
            return float(cell)
        outcome = OUTCOMES.get(cell.strip().lower()) if isinstance(cell, str) else None
        if outcome is not None:
            return outcome
        return None if is_nothing(cell) else self._number(cell)

    def amount(self, cell: object) -> float:
        number = self._number(cell)
        if number < 0:
            raise ValueError("is negative")
        return number

    def optional_amount(self, cell: object) -> float | None:
        return None if is_nothing(cell) else self.amount(cell)

    def _number(self, cell: object) -> float:
        number: float
        if isinstance(cell, str) and PLAIN.fullmatch(cell):
            number = float(cell)
        elif isinstance(cell, str):
            number = float(self._read(_bare(cell)) / (100 if cell.rstrip().endswith("%") else 1))
        elif isinstance(cell, int | float) and not isinstance(cell, bool):
            number = cell
        else:
            raise ValueError("is not a number")
        if abs(number) > LARGEST_VALUE:
            raise ValueError("is too large")
        return float(number)


def is_nothing(cell: object) -> bool:
    if not isinstance(cell, str):
        return cell is None
    text = cell.strip().lower()
    return text in NOTHING or text in SPREADSHEET_ERRORS


def _bare(text: str) -> str:
    return UNITS.sub("", text.strip().lower())
