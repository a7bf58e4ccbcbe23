"""Retention for span metadata and for totals."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import date, datetime

from spanloom_core.warehouse.client import Warehouse

SPAN_TABLES = {
    "bronze.spans": "start_time",
    "bronze.scores": "scored_at",
    "bronze.check_results": "start_time",
    "bronze.verdicts": "start_time",
    "silver.trace_arrivals": "minute",
    "silver.span_versions": "start_time",
    "silver.call_versions": "start_time",
    "silver.trace_versions": "start_time",
    "silver.vote_versions": "start_time",
}
GOLD_TABLES = {
    "gold.usage_hourly_versions": "hour",
    "gold.usage_daily_versions": "day",
    "gold.request_hourly_versions": "hour",
    "gold.request_daily_versions": "day",
    "gold.score_hourly_versions": "hour",
    "gold.score_daily_versions": "day",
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


def expire_spans(warehouse: Warehouse, project: str, before_day: date, spared: Sequence[date] = ()) -> None:
    """Deletes a project's spans, traces and evaluations from before a UTC day. Those days' totals stay as they are.

    A trace that runs over that midnight is kept whole for a day longer: its second half would count as a new request.
    """
    params = {"project": project, "before_day": before_day, "spared": list(spared)}
    _close_days(warehouse, "bronze.spans", "start_time", params)
    kept = [row["id"] for row in warehouse.rows(STRADDLING_TRACES, params)]
    for table, time in SPAN_TABLES.items():
        _delete(warehouse, table, time, params | {"kept": kept}, "hex(trace_id) NOT IN {kept:Array(String)}")


def days_still_arriving(warehouse: Warehouse, project: str, before_day: date, since: datetime) -> list[date]:
    """Old days whose import may not be over. Closing one would keep the rest of its spans out of the totals."""
    rows = warehouse.rows(
        f"""SELECT DISTINCT toDate(start_time) AS day FROM bronze.spans
        WHERE project = {{project:String}} AND start_time < {MIDNIGHT} AND ingested_at > {{since:DateTime('UTC')}}""",
        {"project": project, "before_day": before_day, "since": since},
    )
    return [row["day"] for row in rows]


def expire_gold(warehouse: Warehouse, project: str, before_day: date) -> None:
    """Deletes a project's totals from before a UTC day. No later run brings them back."""
    params = {"project": project, "before_day": before_day, "spared": []}
    _close_days(warehouse, "gold.usage_hourly_versions", "hour", params)
    for table, time in GOLD_TABLES.items():
        _delete(warehouse, table, time, params)


def _close_days(warehouse: Warehouse, table: str, time: str, params: Mapping[str, object]) -> None:
    """Only days that lose something: history that is imported later for any other day still reaches the totals."""
    warehouse.command(
        f"""INSERT INTO bronze.closed_days SELECT DISTINCT project, toDate({time}) FROM {table}
        WHERE {_is_expired(time)}""",
        params,
    )


def _is_expired(time: str) -> str:
    day = f"toDate({time})"
    return f"project = {{project:String}} AND {day} < {{before_day:Date}} AND NOT has({{spared:Array(Date)}}, {day})"


def _delete(warehouse: Warehouse, table: str, time: str, params: Mapping[str, object], condition: str = "true") -> None:
    expired = f"{_is_expired(time)} AND {condition}"
    if warehouse.rows(f"SELECT 1 FROM {table} WHERE {expired} LIMIT 1", params):  # a mutation visits every part
        warehouse.command(f"ALTER TABLE {table} DELETE WHERE {expired}", params, {"mutations_sync": 2})
