"""A version's items as rows to write, such that importing the file gives the same items."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

import msgspec
import pyarrow as pa
from sqlalchemy import Engine

from spanloom_core.datasets.importing import COLUMNS, JSON_COLUMNS
from spanloom_core.datasets.items import StoredItem
from spanloom_core.datasets.reading import all_items
from spanloom_core.datasets.versions import Version
from spanloom_core.exports.formats import inert
from spanloom_core.exports.kinds import Format
from spanloom_core.tabular.records import as_tags
from spanloom_core.tabular.table import column_name

ROWS_AT_ONCE = 200
MAX_OWN_COLUMNS = 100
KNOWN_NAMES = {name for groups in COLUMNS.values() for group in groups for name in group}
FIELDS = ("id", "input", "expected", "documents", "tags", "metadata", "trace_id")


def export_rows(control: Engine, version: Version, file_format: Format, tag: str | None = None) -> pa.RecordBatchReader:
    if file_format is not Format.CSV:
        texts = {"id": pa.string(), "trace_id": pa.string()}
        schema = pa.schema((name, texts.get(name, pa.json_())) for name in FIELDS)
        return _reader(schema, all_items(control, version, tag), _json_row)
    own = _own_columns(all_items(control, version, tag))
    schema = pa.schema((name, pa.string()) for name in (*FIELDS[:5], *own, *FIELDS[5:], JSON_COLUMNS))
    return _reader(schema, all_items(control, version, tag), lambda item: _csv_row(item, own))


def _reader(
    schema: pa.Schema, items: Iterator[StoredItem], row_of: Callable[[StoredItem], dict[str, str | None]]
) -> pa.RecordBatchReader:
    as_text = pa.schema((name, pa.string()) for name in schema.names)

    def batches() -> Iterator[pa.RecordBatch]:
        while rows := [row_of(item) for item in islice(items, ROWS_AT_ONCE)]:
            yield pa.RecordBatch.from_pylist(rows, as_text).cast(schema)

    return pa.RecordBatchReader.from_batches(schema, batches())


def _json_row(item: StoredItem) -> dict[str, str | None]:
    return {"id": item.id, "trace_id": item.trace_id, **{name: _json(getattr(item, name)) for name in FIELDS[1:-1]}}


def _own_columns(items: Iterable[StoredItem]) -> list[str]:
    """The keys of the metadata that an import would give back from columns of their own."""
    by_name: dict[str, str] = {}
    for key in dict.fromkeys(key for item in items for key in item.metadata):
        name = column_name(key)
        if name and name not in KNOWN_NAMES and key.isprintable() and key == key.strip() == inert(key):
            by_name.setdefault(name, key)
    return list(by_name.values())[:MAX_OWN_COLUMNS]


def _csv_row(item: StoredItem, own: list[str]) -> dict[str, str | None]:
    """What plain text cannot say, or a spreadsheet would run, is written as JSON and listed in the last cell."""
    values = {name: value for name in ("id", "input", "expected") if (value := getattr(item, name)) is not None}
    values |= {key: item.metadata[key] for key in own if key in item.metadata}
    as_json = [name for name, value in values.items() if not _is_plain(value)]
    rest = {key: value for key, value in item.metadata.items() if key not in own}
    tags = ", ".join(item.tags)
    return values | {
        **{name: _json(values[name]) for name in as_json},
        "documents": _json(item.documents) if item.documents else None,
        "tags": tags if not tags or (_is_plain(tags) and as_tags(tags) == item.tags) else _json(item.tags),
        "metadata": _json(rest) if rest else None,
        "trace_id": item.trace_id,
        JSON_COLUMNS: _json(as_json) if as_json else None,
    }


def _is_plain(value: Any) -> bool:
    return isinstance(value, str) and bool(value[:1].strip()) and inert(value) == value and "\0" not in value


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
