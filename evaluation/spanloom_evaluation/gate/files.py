"""A run as a file: one row an item or, with an `evaluator` column, one for each item and evaluator."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import lru_cache
from math import isclose
from pathlib import Path
from statistics import fmean
from typing import Any

import msgspec

from spanloom_core.errors import InvalidInputError
from spanloom_core.experiments.results import RESOURCES, ItemResult, Run
from spanloom_core.tabular.records import Fields, Record, Records, as_tags, read_records
from spanloom_evaluation.gate.cells import Numbers, is_nothing

MAX_BYTES = 1_000_000_000
MAX_ROWS = 2_000_000
UNNAMED_EVALUATOR = "score"
NUMBERS = ("score", *RESOURCES)
NO_ERROR = {"", "0", "0.0", "false", "no", "none", "null", "nan", "n/a", "-", "[]", "{}"}
HALF_CHARACTER = re.compile("[\ud800-\udfff]")
FOOTER = re.compile(r"(grand )?totals?:?|(sum|mean|average|avg|overall):?", re.IGNORECASE)
FIELDS = Fields(
    {
        "id": [["id"], ["item_id"]],
        "score": [["score"]],
        "tags": [["tags"], ["tag"]],
        "cost_usd": [["cost_usd"], ["cost"]],
        "latency_ms": [["latency_ms"], ["latency"]],
        "error": [["error"]],
        "evaluator": [["evaluator"]],
        "evaluator_version": [["evaluator_version"]],
        "dataset_version": [["dataset_version"]],
    },
    required=[["id"]],  # a record that errored may well have no score
    advice="Each row needs an id and a score.",
)


def read_run(path: Path) -> Run:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InvalidInputError(f"{path}: {error.strerror}.") from None
    try:
        if len(content) > MAX_BYTES:
            raise InvalidInputError(f"The file is larger than {MAX_BYTES // 10**9} GB. Leave the outputs out of it.")
        return _RunReader(_text(str(path)), read_records(content, FIELDS, MAX_ROWS)).read()
    except InvalidInputError as error:
        raise InvalidInputError(f"{path}: {error}") from None


def write_run(run: Run, path: str | Path) -> None:
    """Write what `spanloom gate` reads: JSON Lines, with the outputs."""
    path = Path(path)
    draft = path.parent / f".{path.name}.draft"  # half a baseline would pass for a small one
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(msgspec.json.Encoder().encode_lines(_rows(run)))
        draft.replace(path)
    except OSError as error:
        raise InvalidInputError(f"{path} was not written: {error.strerror}.") from None


class _RunReader:
    def __init__(self, name: str, records: Records) -> None:
        self._name = name
        self._rows = records.rows
        cells = (row.fields.get(field) for row in records.rows for field in NUMBERS)
        self._numbers = Numbers(cells, records.delimiter or "")
        self._items: dict[str, ItemResult] = {}
        self._lines: dict[tuple[str, str], int] = {}
        self._evaluators: dict[str, str] = {}
        self._dataset_version = ""

    def read(self) -> Run:
        if not self._rows:
            raise InvalidInputError("The file has a header and no rows.")
        if not any("score" in row.fields for row in self._rows):
            raise InvalidInputError(f"There is no column named score. {FIELDS.advice}")
        # A row with neither an evaluator nor a score, as for a crash, does not bring an evaluator of its own.
        named = any(_text(row.fields.get("evaluator")) for row in self._rows)
        for row in self._rows:
            self._add(row, named)
        items = list(self._items.values())
        _refuse_footer(self._rows[-1].line, items)
        return Run(name=self._name, items=items, evaluators=self._evaluators, dataset_version=self._dataset_version)

    def _add(self, row: Record, named: bool) -> None:
        fields = row.fields
        item_id = _id(row)
        evaluator = _text(fields.get("evaluator")) or UNNAMED_EVALUATOR
        if first := self._lines.get((item_id, evaluator)):
            raise InvalidInputError(f"Line {row.line}: duplicate id {item_id!r}, which is also on line {first}.")
        self._lines[item_id, evaluator] = row.line
        score = _cell(row, "score", self._numbers.score)
        if score is not None or not named or fields.get("evaluator"):
            known = self._evaluators.get(evaluator, "")
            self._evaluators[evaluator] = _one_version(row, "evaluator_version", known)
        self._dataset_version = _one_version(row, "dataset_version", self._dataset_version)

        item = self._items.setdefault(item_id, ItemResult(id=item_id))
        if score is not None:
            item.scores[evaluator] = score
        tags = _tags_in_cell(cell) if isinstance(cell := fields.get("tags"), str) else _tags(cell)
        item.tags = list(dict.fromkeys(item.tags + tags))
        for field in RESOURCES:
            if (amount := _cell(row, field, self._numbers.optional_amount)) is not None:
                setattr(item, field, amount)
        if (error := _text(fields.get("error"))).lower() not in NO_ERROR:
            item.error = error


def _refuse_footer(line: int, items: list[ItemResult]) -> None:
    """It would count as one more item. An item may be called `total`, but hardly also score the others' sum or mean."""
    *others, last = items
    scores = [score for item in others for score in item.scores.values()]
    sums = (sum(scores), fmean(scores)) if scores else ()
    is_sum = any(isclose(score, each, abs_tol=0.005) for score in last.scores.values() for each in sums)
    if last.id == "```" or (FOOTER.fullmatch(last.id) and (is_sum or not last.scores)):
        raise InvalidInputError(f"Line {line}: the row {last.id!r} is not an item. Remove it.")


def _id(row: Record) -> str:
    value = row.fields["id"]
    if isinstance(value, float):  # as pandas writes whole numbers in a column that has a gap
        if abs(value) >= 2**53:
            raise InvalidInputError(f"Line {row.line}: the id {value} has lost digits. Write it as text.")
        value = int(value) if value.is_integer() else value
    if isinstance(value, dict | list) or not (text := _text(value)):
        raise InvalidInputError(f"Line {row.line}: the id must be text or a number, and not empty.")
    return text


def _tags(cell: object) -> list[str]:
    return [] if is_nothing(cell) else [_text(tag) for tag in as_tags(cell)]


_tags_in_cell = lru_cache(maxsize=4096)(_tags)


def _text(value: object) -> str:
    text = "" if value is None else str(value).strip()
    return text if text.isascii() else unicodedata.normalize("NFC", HALF_CHARACTER.sub("\ufffd", text))


def _cell(row: Record, field: str, read: Callable[[object], float | None]) -> float | None:
    try:
        return read(row.fields.get(field))
    except ValueError as error:
        raise InvalidInputError(f"Line {row.line}: the {field} {repr(row.fields[field])[:40]} {error}.") from None


def _one_version(row: Record, field: str, known: str) -> str:
    stated = _text(row.fields.get(field))
    if known and stated and stated != known:
        raise InvalidInputError(f"Line {row.line}: the {field} is {stated!r}, but was {known!r} above.")
    return known or stated


def _rows(run: Run) -> Iterator[dict[str, Any]]:
    for item in run.items:
        for evaluator, version in run.evaluators.items():
            yield {
                "id": item.id,
                "evaluator": evaluator,
                "score": item.scores.get(evaluator),
                "tags": item.tags,
                "cost_usd": item.cost_usd,
                "latency_ms": item.latency_ms,
                "error": item.error,
                "evaluator_version": version,
                "dataset_version": run.dataset_version,
                "reason": item.reasons.get(evaluator),
                "output": item.output,
            }
