"""Adds the redacted text to exported spans or traces, unless it has expired or was erased."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import groupby
from operator import itemgetter
from typing import Any

import msgspec
import pyarrow as pa

from spanloom_core.control.projects import get_project
from spanloom_core.control.tombstones import find_tombstones
from spanloom_core.stores import Stores
from spanloom_core.text.reader import read_text_of_traces
from spanloom_ingestion.model import Text
from spanloom_ingestion.otlp import merge_log_text

SPAN_FIELDS = ("input", "output", "documents", "attributes", "events", "status_message")
TRACE_FIELDS = ("input", "output")
SPANS_AT_ONCE = 1_000
TRACES_AT_ONCE = 200
CLOCK_SKEW = timedelta(days=1)  # between a span and its log records

Row = dict[str, Any]


def with_text(stores: Stores, rows: pa.RecordBatchReader) -> pa.RecordBatchReader:
    """`rows` are of silver.spans or silver.traces. Each added column holds JSON."""
    of_spans = "span_id" in rows.schema.names
    fields, size = (SPAN_FIELDS, SPANS_AT_ONCE) if of_spans else (TRACE_FIELDS, TRACES_AT_ONCE)
    schema = pa.schema([*rows.schema, *(pa.field(name, pa.json_()) for name in fields)])

    def batches() -> Iterator[pa.RecordBatch]:
        for batch in rows:
            for start in range(0, len(batch), size):
                piece = batch.slice(start, size)
                by_project = groupby(_identities(piece), itemgetter("project"))
                texts = [text for project, own in by_project for text in _texts(stores, project, list(own))]
                added = [pa.array([_json(getattr(text, name)) for text in texts], pa.json_()) for name in fields]
                yield pa.record_batch([*piece.columns, *added], schema=schema)

    return pa.RecordBatchReader.from_batches(schema, batches())


def _identities(batch: pa.RecordBatch) -> list[Row]:
    names = [name for name in ("project", "trace_id", "span_id", "user_hash") if name in batch.schema.names]
    times = {name: batch[name].cast(pa.timestamp("us", "UTC"), safe=False) for name in ("start_time", "end_time")}
    rows: list[Row] = pa.table({name: batch[name] for name in names} | times).to_pylist()
    return [row | {name: bytes.fromhex(row[name]) for name in names if name.endswith("_id")} for row in rows]


def _texts(stores: Stores, project: str, rows: Sequence[Row]) -> Iterator[Text]:
    trace_ids = {row["trace_id"] for row in rows}
    span_ids = {row["span_id"] for row in rows if "span_id" in row}
    between = (min(row["start_time"] for row in rows) - CLOCK_SKEW, max(row["end_time"] for row in rows) + CLOCK_SKEW)
    stored = read_text_of_traces(stores, get_project(stores.control, project), trace_ids, span_ids or None, between)
    erased = find_tombstones(stores.control, project, trace_ids, {row["user_hash"] for row in rows})
    for row in rows:
        user_erased_at = erased.users.get(row["user_hash"])
        is_erased = row["trace_id"] in erased.traces or (user_erased_at and row["start_time"] <= user_erased_at)
        spans = {} if is_erased else stored.get(row["trace_id"], {})
        if span_ids:
            spans = {row["span_id"]: spans[row["span_id"]]} if row["span_id"] in spans else {}
        texts = [merge_log_text(Text(**span.own or {}), [Text(**log) for log in span.logs]) for span in spans.values()]
        yield texts[0] if len(texts) == 1 else _question_and_answer(texts)


def _question_and_answer(texts: Sequence[Text]) -> Text:
    """The first span's own if it has them, as a root often does. Otherwise the first input and the last output."""
    inputs = (text.input for text in texts if text.input is not None)
    outputs = (text.output for text in (*texts[:1], *reversed(texts)) if text.output is not None)
    return Text(input=next(inputs, None), output=next(outputs, None))


def _json(value: object) -> str | None:
    return None if value is None else msgspec.json.encode(value).decode()
