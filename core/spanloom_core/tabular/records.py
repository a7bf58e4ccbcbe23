"""Records from CSV, a workbook, JSON Lines or a JSON array, whose columns may go by several names."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from typing import Any

import msgspec

from spanloom_core.errors import InvalidInputError
from spanloom_core.tabular.json_objects import holds_objects, read_objects
from spanloom_core.tabular.table import (
    ZIP_SIGNATURE,
    Line,
    column_name,
    decode,
    filled_lines,
    first_lines,
    fit_to_header,
    readings,
    refuse_repeats,
)

QUOTED_AFTER_SPACE = re.compile(r' +"')
PYTHON_STRING = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""")
PYTHON_STRINGS = re.compile(rf"\s*\[\s*(?:(?:{PYTHON_STRING.pattern})[\s,]*)*+]\s*")  # numpy writes no commas
BRACKETED = re.compile(r"\s*[\[{]([^\[\]{}]*)[\]}]\s*")
BETWEEN_TAGS = re.compile(r"[,;|\n]")
CODE_FENCE = ["```"]  # ends a table that was pasted from a chat

_name_of = lru_cache(maxsize=4096)(column_name)


@dataclass(frozen=True)
class Fields:
    # Each field's column names, in groups from the most to the least telling. Two of one group are ambiguous.
    names: Mapping[str, Sequence[Sequence[str]]]
    required: Sequence[Sequence[str]]  # of each group of fields, the file must have one
    advice: str = ""  # what to do if it has not

    def find(self, line: int, headings: Iterable[str]) -> dict[str, str]:
        """By heading, the field that it stands for."""
        named = [(heading, _name_of(heading)) for heading in headings]
        found = {}
        for field, groups in self.names.items():
            matches = next(filter(None, ([each for each, name in named if name in group] for group in groups)), [])
            if field in matches:
                matches = [field]
            if len(matches) > 1:
                raise InvalidInputError(
                    f"Line {line}: both {matches[0]!r} and {matches[1]!r} could be the {field}. Rename one to {field}."
                )
            found.update(dict.fromkeys(matches, field))
        return found

    def among(self, headings: Iterable[str]) -> set[str]:
        names = set(map(_name_of, headings))
        return {field for field, groups in self.names.items() if any(map(names.intersection, groups))}

    def lacking(self, present: Iterable[str]) -> str:
        have = set(present)
        return ", ".join(" or ".join(group) for group in self.required if have.isdisjoint(group))


class Record(msgspec.Struct, gc=False):
    line: int
    fields: dict[str, Any]  # those that the file has
    others: dict[str, Any]  # the other columns, by their headings


class _Layout(msgspec.Struct, gc=False):
    """Where a row has its values: at positions of a list, or under keys of an object."""

    fields: dict[str, Any]
    others: dict[str, Any]


_Row = tuple[int, Any, _Layout]


class Records:
    """By row or by column. Neither is built until it is wanted."""

    def __init__(self, rows: list[_Row], delimiter: str | None) -> None:
        self._rows = rows
        self.lines = [line for line, _, _ in rows]
        self.delimiter = delimiter  # None for JSON, whose values have types. Empty for a workbook.

    def __iter__(self) -> Iterator[Record]:
        for line, values, layout in self._rows:
            fields = {field: values[place] for field, place in layout.fields.items()}
            yield Record(line, fields, {heading: values[place] for heading, place in layout.others.items()})

    def columns(self) -> dict[str, list[Any]]:
        """Of the fields that any row has. The other rows have None."""
        rows = [(values, layout.fields) for _, values, layout in self._rows]
        present = set(chain.from_iterable(places for _, places in rows))
        return {
            field: [values[places[field]] if field in places else None for values, places in rows] for field in present
        }


def read_records(content: bytes, fields: Fields, max_records: int) -> Records:
    if not content:
        raise InvalidInputError("The file is empty.")
    if not content.startswith(ZIP_SIGNATURE) and holds_objects(text := decode(content)):
        records = Records(list(islice(_json_rows(text, fields), max_records + 1)), None)
    else:
        records = _table_records(content, fields, max_records)
    if len(records.lines) > max_records:
        raise InvalidInputError(f"The file has more than {max_records:,} rows. Split it.")
    return records


def as_list(value: Any) -> list[Any] | None:
    """A list, or a cell that holds one as JSON or as pandas writes it. None for anything else."""
    if isinstance(value, str) and value.lstrip().startswith("[") and value.rstrip().endswith("]"):
        with suppress(msgspec.DecodeError, RecursionError, UnicodeError):
            return msgspec.json.decode(value, type=list)
        if PYTHON_STRINGS.fullmatch(value):
            with suppress(ValueError, SyntaxError):
                return list(map(ast.literal_eval, PYTHON_STRING.findall(value)))
    return value if isinstance(value, list) else None


def as_tags(value: Any) -> list[str]:
    """From a list, or from text with commas, semicolons or bars between them."""
    if isinstance(value, str):
        return _tags_in_text(value)
    return _distinct_tags(value if isinstance(value, list) else [value])


def _tags_in_text(text: str) -> list[str]:
    if (tags := as_list(text)) is None:
        bracketed = BRACKETED.fullmatch(text)  # as typed, or as Spark and PostgreSQL write a list
        tags = [tag.strip("'\" ") for tag in bracketed[1].split(",")] if bracketed else BETWEEN_TAGS.split(text)
    return _distinct_tags(tags)


def _distinct_tags(tags: list[Any]) -> list[str]:
    return list({text: None for tag in tags if tag is not None and (text := str(tag).strip())})


def _layout(line: int, places: Mapping[str, object], fields: Fields) -> _Layout:
    found = fields.find(line, places)
    others = {heading: place for heading, place in places.items() if heading not in found}
    return _Layout({field: places[heading] for heading, field in found.items()}, others)


def _json_rows(text: str, fields: Fields) -> Iterator[_Row]:
    layouts: dict[tuple[str, ...], _Layout] = {}
    for line, value in read_objects(text):
        if (layout := layouts.get(keys := tuple(value))) is None:
            layout = layouts[keys] = _layout(line, {key: key for key in keys}, fields)
            if lacking := fields.lacking(layout.fields):
                raise InvalidInputError(f"Line {line}: the record lacks {lacking}. {fields.advice}".strip())
        yield line, value, layout


def _table_records(content: bytes, fields: Fields, max_records: int) -> Records:
    """Leading spaces belong to a cell, unless the file shows that its author types one after each separator."""
    for exact in (True, False):
        delimiter, (header_line, header), lines = _find_header(content, fields, exact)
        if exact and any(heading.startswith(" ") and heading.strip() for heading in header):
            continue
        skipped = (header, CODE_FENCE)
        body = list(islice((line for line in filled_lines(lines) if line[1] not in skipped), max_records + 1))
        if not any(map(QUOTED_AFTER_SPACE.match, chain.from_iterable(cells for _, cells in body))):
            break
    width = max(position for position, heading in enumerate(header, 1) if heading.strip())
    headings = [heading.strip() or f"column {position}" for position, heading in enumerate(header[:width], 1)]
    refuse_repeats(header_line, [_name_of(heading) or heading for heading in headings])
    layout = _layout(header_line, {heading: position for position, heading in enumerate(headings)}, fields)
    return Records([(line, fit_to_header(line, cells, width), layout) for line, cells in body], delimiter)


def _find_header(content: bytes, fields: Fields, exact: bool) -> tuple[str, Line, Iterator[Line]]:
    """The earliest under any delimiter, since under a wrong one a word in a cell may pass for a heading."""
    headers = []
    nearest: tuple[int, set[str]] = (0, set())
    for delimiter, lines in readings(content, exact):
        above: list[str] = []
        for line, cells in first_lines(lines):
            present = fields.among(cells)
            is_data = len(present) == 1 and _filled(above) >= _filled(cells) > 1  # under a header that is not known
            if not fields.lacking(present) and not is_data:
                headers.append((delimiter, (line, cells), lines))
                break
            if len(present) > len(nearest[1]) and not is_data:
                nearest = (line, present)
            above = cells
        if headers and not delimiter:
            break
    if headers:
        return min(headers, key=lambda header: (header[1][0], -len(fields.among(header[1][1])), -len(header[1][1])))
    line, present = nearest
    if present:
        fault = f"Line {line}: the header lacks these columns: {fields.lacking(present)}."
    else:
        fault = f"The file has no header with the columns {fields.lacking(())}, as CSV, .xlsx or JSON Lines."
    raise InvalidInputError(f"{fault} {fields.advice}".strip())


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)
