"""Reads a dataset's items from a file. Cells stay text, character for character."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec

from spanloom_core.datasets.given import GivenItems
from spanloom_core.datasets.items import MAX_ITEMS, Content, NewItem
from spanloom_core.errors import InvalidInputError
from spanloom_core.registry import encode_json
from spanloom_core.tabular.records import Fields, Record, as_list, as_tags, read_records
from spanloom_core.tabular.table import column_name
from spanloom_core.trace_ids import check_trace_id

MAX_FILE_BYTES = 256_000_000
JSON_COLUMNS = "json_columns"  # an export lists here those of a row's cells that hold JSON rather than text
COLUMNS: dict[str, list[list[str]]] = {
    "id": [["id"], ["item_id", "example_id", "case_id", "test_id"]],
    "input": [
        ["input"],
        ["inputs", "user_input", "input_text"],
        ["question", "query", "prompt", "messages", "user_message"],
        ["instruction", "text"],
    ],
    "expected": [
        ["expected"],
        ["expected_output", "expected_answer", "expected_response", "expected_result"],
        ["ground_truth", "reference", "reference_answer", "correct_answer", "ideal", "target"],
        ["answer", "output", "outputs", "completion", "response"],
        ["label"],
    ],
    "documents": [["documents"], ["context", "contexts"], ["retrieved_contexts", "retrieval_context"]],
    "tags": [["tags"], ["tag", "slice", "slices"]],
    "metadata": [["metadata"]],
    "trace_id": [["trace_id"]],
    JSON_COLUMNS: [[JSON_COLUMNS]],
}


def read_items(content: bytes, input_columns: Sequence[str] = (), expected_column: str | None = None) -> list[NewItem]:
    """Several input columns make an object, as do all the unknown columns of a file that has no input column."""
    if len(content) > MAX_FILE_BYTES:
        raise InvalidInputError(f"The file is larger than {MAX_FILE_BYTES // 10**6} MB. Split it.")
    records = read_records(content, _fields(input_columns, expected_column), MAX_ITEMS)
    if not records.lines:
        raise InvalidInputError("The file has no rows under its header.")
    given = GivenItems()
    for record in records:
        values = record if records.delimiter is None else _from_cells(record)
        given.add(f"Line {record.line}", _id(values), *_content(values, record, input_columns, expected_column))
    return given.items


def _fields(input_columns: Sequence[str], expected_column: str | None) -> Fields:
    """A column that the user named is a field of its own, under its name in quotation marks."""
    chosen = {repr(column): column_name(column) for column in filter(None, (*input_columns, expected_column))}
    replaced = {"input": input_columns, "expected": expected_column}
    names = {
        field: [[name for name in group if name not in chosen.values()] for group in groups]
        for field, groups in COLUMNS.items()
        if not replaced.get(field)
    }
    required = [[field] for field in chosen] or [["input", "expected"]]
    advice = "" if chosen else "Rename the columns, or say which hold the input and the expected output."
    return Fields(names | {field: [[name]] for field, name in chosen.items()}, required, advice)


def _from_cells(record: Record) -> Record:
    """An empty cell has no value."""
    fields: dict[str, Any] = {name: cell or None for name, cell in record.fields.items()}
    others = {heading: cell for heading, cell in record.others.items() if cell}
    for name in as_list(fields.get(JSON_COLUMNS)) or ():
        cells = fields if name in COLUMNS else others
        if isinstance(cell := cells.get(str(name)), str):
            try:
                cells[name] = msgspec.json.decode(cell.removeprefix("'"))  # which guards a minus sign
            except (ValueError, RecursionError):
                raise InvalidInputError(
                    f"Line {record.line}: {JSON_COLUMNS} lists {name[:60]!r}, but that cell holds no valid JSON."
                ) from None
    return Record(record.line, fields, others)


def _id(record: Record) -> str | None:
    value = record.fields.get("id")
    if isinstance(value, (dict, list)):
        raise InvalidInputError(f"Line {record.line}: an id must be text or a number.")
    return None if value is None or not str(value).strip() else str(value)


def _content(
    record: Record, raw: Record, input_columns: Sequence[str], expected_column: str | None
) -> tuple[Content, str | None]:
    """And the trace's id. An input of several columns keeps its empty cells, as a prompt needs every variable."""
    fields, others = record.fields, record.others
    if input_columns:
        inputs = {column: raw.fields[repr(column)] for column in input_columns}
        value = fields[repr(input_columns[0])] if len(inputs) == 1 else inputs
    elif "input" in fields:
        value = fields["input"]
    else:
        value, others = raw.others or None, {}
    metadata = _metadata(record.line, fields.get("metadata"), others)
    trace_id = None
    if fields.get("trace_id") is not None:
        try:
            trace_id = check_trace_id(str(fields["trace_id"]))
        except InvalidInputError:  # another system's
            metadata["trace_id"] = fields["trace_id"]
    expected = fields.get(repr(expected_column) if expected_column else "expected")
    documents, tags = _documents(fields.get("documents")), as_tags(fields.get("tags"))
    return Content(input=value, expected=expected, documents=documents, tags=tags, metadata=metadata), trace_id


def _documents(value: Any) -> list[str]:
    if value is None or value == "":
        return []
    if (listed := as_list(value)) is None:
        listed = [value]
    return [each if isinstance(each, str) else encode_json(each).decode() for each in listed]


def _metadata(line: int, value: Any, others: dict[str, Any]) -> dict[str, Any]:
    if value is None:
        return others
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = msgspec.json.decode(value, type=dict)
    stated = value if isinstance(value, dict) else {"metadata": value}
    for key in stated.keys() & others.keys():
        if stated[key] != others[key]:
            raise InvalidInputError(
                f"Line {line}: {key[:60]!r} is both a column and a key of the metadata. Rename one."
            )
    return stated | others
