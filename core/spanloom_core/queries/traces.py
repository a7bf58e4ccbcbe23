"""One trace with its spans."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal

from spanloom_core.access import Scope
from spanloom_core.queries.figures import Usage, dollars
from spanloom_core.queries.views import subquery
from spanloom_core.warehouse.client import Warehouse

TRACE_ID = re.compile(r"[0-9a-fA-F]{32}")
Thumb = Literal["up", "down"]


@dataclass(frozen=True)
class TraceSummary:
    project: str
    id: str  # lower-case hex
    name: str  # the root's, or the first span's while there is no root
    app: str
    app_version: str
    environment: str
    start_time: datetime
    end_time: datetime
    latency_ms: float
    span_count: int
    tool_calls: int
    has_error: bool  # any span failed
    failed: bool  # the outcome: the root or the last model call failed
    has_root: bool
    is_complete: bool
    model: str  # of the last model call that is not an embedding
    models: list[str]
    prompt_name: str
    prompt_version: str
    conversation_id: str
    user_hash: str
    team: str
    customer: str
    tags: list[str]
    feedback: Thumb | None
    usage: Usage

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> TraceSummary:
        made = {"id": row["trace_id"].hex(), "feedback": row["feedback"] or None, "usage": Usage.of(row)}
        return cls(**{name: row[name] for name in cls.__annotations__ if name not in made}, **made)


@dataclass(frozen=True)
class TraceSpan:
    """Of the spans that record one model call, one has `is_counted`. Only that one has tokens and a cost."""

    id: str
    parent_id: str | None
    name: str
    kind: str
    app: str
    scope: str
    start_time: datetime
    end_time: datetime
    failed: bool
    error_type: str
    provider: str
    model: str
    request_model: str
    response_id: str
    service_tier: str
    finish_reason: str
    prompt_name: str
    prompt_version: str
    tool_name: str
    tags: list[str]
    has_text: bool
    is_counted: bool
    input_tokens: int | None
    output_tokens: int | None
    cache_read_tokens: int | None
    cache_write_tokens: int | None
    reasoning_tokens: int | None
    usage_normalised: bool
    cost_usd: Decimal | None
    unpriced_reason: str
    priced_as: str

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> TraceSpan:
        made = {
            "id": row["span_id"].hex(),
            "parent_id": row["parent_id"].hex() if any(row["parent_id"]) else None,
            "cost_usd": dollars(row["cost_usd"]) if row["is_counted"] else None,
            "unpriced_reason": row["unpriced_reason"] if row["is_counted"] else "",
        }
        return cls(**{name: row[name] for name in cls.__annotations__ if name not in made}, **made)


@dataclass(frozen=True)
class Trace:
    summary: TraceSummary
    spans: list[TraceSpan]  # by start time, then id


def get_trace(warehouse: Warehouse, scope: Scope, trace_id: str) -> Trace | None:
    """The trace as it stands now, whether or not a model run has seen it."""
    if not TRACE_ID.fullmatch(trace_id):
        return None
    places = warehouse.rows(
        f"SELECT * FROM {subquery(warehouse, 'silver.trace_place')} ORDER BY project LIMIT 1",  # ids may repeat
        scope.params | {"trace_id": trace_id},
    )
    if not places:
        return None
    [place] = places
    params = {"projects": [place["project"]], "trace_id": trace_id, "first": place["first"], "last": place["last"]}
    # Planning the counting rule takes longer than all the rest, so it is left out once a run has applied it.
    views = ["silver.modelled_trace", "silver.live_trace"] if place["is_modelled"] else ["silver.live_trace"]
    found = (row for view in views for row in warehouse.rows(f"SELECT * FROM {subquery(warehouse, view)}", params))
    if (row := next(found, None)) is None:
        return None
    spans = [TraceSpan.of(dict(zip(row["span_fields"], values, strict=True))) for values in row["span_rows"]]
    return Trace(TraceSummary.of(row), sorted(spans, key=lambda span: (span.start_time, span.id)))
