"""Tokens and cost over any window, as of the last model run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from enum import Enum
from typing import Any

from spanloom_core.access import Scope
from spanloom_core.errors import InvalidInputError
from spanloom_core.queries.figures import USAGE_SUMS, Usage, window
from spanloom_core.queries.views import subquery
from spanloom_core.warehouse.client import Warehouse

MAX_ROWS = 100_000
HOUR = timedelta(hours=1)
DAY = timedelta(days=1)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Dimension(Enum):
    APP = "app"
    MODEL = "model"
    PROMPT_VERSION = "prompt_version"
    DAY = "day"
    PROJECT = "project"
    TEAM = "team"
    CUSTOMER = "customer"
    PROVIDER = "provider"
    ENVIRONMENT = "environment"


Filter = Mapping[Dimension, Sequence[str]]  # a row must have one of the values of each; "" matches none set


@dataclass(frozen=True, kw_only=True)
class UsageRow:
    """A dimension is None if it was not asked for, or if the row's spans do not set it."""

    app: str | None = None
    model: str | None = None
    prompt_version: str | None = None
    day: date | None = None
    project: str | None = None
    team: str | None = None
    customer: str | None = None
    provider: str | None = None
    environment: str | None = None
    spans: int
    usage: Usage


def usage(
    warehouse: Warehouse,
    scope: Scope,
    start: datetime,
    end: datetime,
    group_by: Sequence[Dimension] = (),
    where: Filter | None = None,
) -> list[UsageRow]:
    """Spans that start in [start, end). With no dimension there is exactly one row, even for an empty window."""
    columns = [dimension.value for dimension in dict.fromkeys(group_by)]
    condition, values = matching(where or {})
    rows = bounded_rows(
        warehouse,
        f"""SELECT {", ".join([*columns, "sum(figures.spans) AS spans", USAGE_SUMS])}
        FROM {subquery(warehouse, "gold.usage_between")} AS figures WHERE {condition} {grouped_by(columns)}""",
        scope.params | values | _grains(start, end) | {"dimensions": [*columns, *values]},
    )
    return [
        UsageRow(**{name: row[name] or None for name in columns}, spans=row["spans"], usage=Usage.of(row))
        for row in rows
    ]


def chargeback(warehouse: Warehouse, scope: Scope, start: datetime, end: datetime) -> list[UsageRow]:
    """Who is to pay for the calls that start in [start, end)."""
    payers = (Dimension.PROJECT, Dimension.TEAM, Dimension.APP, Dimension.CUSTOMER)
    return [row for row in usage(warehouse, scope, start, end, payers) if row.usage.llm_calls]


def modelled_until(warehouse: Warehouse) -> datetime | None:
    """Everything acknowledged before this time is in the models. None until a first run has finished."""
    [row] = warehouse.rows(
        """SELECT min(folded_until) AS until FROM bronze.model_progress FINAL
        WHERE model != 'project' AND model NOT LIKE 'score%'"""
    )
    until: datetime = row["until"]
    return until if until > EPOCH else None


def matching(where: Filter) -> tuple[str, dict[str, Any]]:
    values = {dimension.value: list(wanted) for dimension, wanted in where.items()}
    return " AND ".join(f"figures.{name} IN {{{name}:Array(String)}}" for name in values) or "true", values


def grouped_by(columns: Sequence[str]) -> str:
    return f"GROUP BY {', '.join(columns)} ORDER BY {', '.join(columns)}" if columns else ""


def bounded_rows(warehouse: Warehouse, sql: str, params: Mapping[str, Any]) -> list[dict[str, Any]]:
    rows = warehouse.rows(f"{sql} LIMIT {MAX_ROWS + 1}", params)
    if len(rows) > MAX_ROWS:
        raise InvalidInputError(f"That is more than {MAX_ROWS:,} rows. Ask for a shorter window or fewer dimensions.")
    return rows


def _grains(start: datetime, end: datetime) -> dict[str, Any]:
    """The window, with the whole hours and the whole days inside it."""
    start, end = window(start, end)
    return {
        "start": start,
        "end": end,
        "hours_start": start + (EPOCH - start) % HOUR,
        "hours_end": end - (end - EPOCH) % HOUR,
        "days_start": (start + (EPOCH - start) % DAY).date(),
        "days_end": end.date(),
    }
