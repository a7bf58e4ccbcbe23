"""Retention for span metadata and for totals."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import date

from spanloom_core.warehouse.client import Warehouse

SPAN_TABLES = {
    "bronze.spans": "start_time",
    "bronze.scores": "scored_at",
    "silver.trace_arrivals": "minute",
    "silver.span_versions": "start_time",
    "silver.call_versions": "start_time",
    "silver.trace_versions": "start_time",
}
GOLD_TABLES = {
    "gold.usage_hourly_versions": "hour",
    "gold.usage_daily_versions": "day",
    "gold.request_hourly_versions": "hour",
    "gold.request_daily_versions": "day",
}
MIDNIGHT = "toDateTime({before_day:Date}, 'UTC')"
STRADDLING_TRACES = f"""
    SELECT hex(trace_id) AS id
    FROM bronze.spans
    WHERE project = {{project:String}}
        AND start_time BETWEEN {MIDNIGHT} - INTERVAL 1 HOUR AND {MIDNIGHT} + INTERVAL 1 HOUR
    GROUP BY trace_id
    HAVING min(start_time) < {MIDNIGHT} AND max(start_time) >= {MIDNIGHT}
"""


def expire_spans(warehouse: Warehouse, project: str, before_day: date) -> None:
    """Deletes a project's spans, traces and scores from before a UTC day. Those days' totals stay as they are.

    A trace that runs over that midnight is kept whole for a day longer: its second half would count as a new request.
    """
    params = {"project": project, "before_day": before_day}
    _close_days(warehouse, "bronze.spans", "start_time", params)
    kept = [row["id"] for row in warehouse.rows(STRADDLING_TRACES, params)]
    for table, time in SPAN_TABLES.items():
        _delete(warehouse, table, time, params | {"kept": kept}, "hex(trace_id) NOT IN {kept:Array(String)}")


def expire_gold(warehouse: Warehouse, project: str, before_day: date) -> None:
    """Deletes a project's totals from before a UTC day. No later run brings them back."""
    params = {"project": project, "before_day": before_day}
    _close_days(warehouse, "gold.usage_hourly_versions", "hour", params)
    for table, time in GOLD_TABLES.items():
        _delete(warehouse, table, time, params)


def _close_days(warehouse: Warehouse, table: str, time: str, params: Mapping[str, object]) -> None:
    """Only days that lose something: history that is imported later for any other day still reaches the totals."""
    warehouse.command(
        f"""INSERT INTO bronze.closed_days SELECT DISTINCT project, toDate({time}) AS closed FROM {table}
        WHERE project = {{project:String}} AND closed < {{before_day:Date}}""",
        params,
    )


def _delete(warehouse: Warehouse, table: str, time: str, params: Mapping[str, object], condition: str = "true") -> None:
    expired = f"project = {{project:String}} AND toDate({time}) < {{before_day:Date}} AND {condition}"
    if warehouse.rows(f"SELECT 1 FROM {table} WHERE {expired} LIMIT 1", params):  # a mutation visits every part
        warehouse.command(f"ALTER TABLE {table} DELETE WHERE {expired}", params, {"mutations_sync": 2})
