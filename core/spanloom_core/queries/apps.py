"""Requests, latency, errors, feedback and cost of each app, by hour or by day."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import Enum

from spanloom_core.access import Scope
from spanloom_core.errors import InvalidInputError
from spanloom_core.queries.figures import REQUEST_SUMS, USAGE_SUMS, Requests, Usage, window
from spanloom_core.queries.usage import Dimension, Filter, bounded_rows, grouped_by, matching
from spanloom_core.warehouse.client import Warehouse

APP_DIMENSIONS = (Dimension.PROJECT, Dimension.APP, Dimension.MODEL, Dimension.PROMPT_VERSION, Dimension.DAY)


class Bucket(Enum):
    HOUR = "hour"
    DAY = "day"


@dataclass(frozen=True, kw_only=True)
class AppRow:
    """A dimension is None if it was not asked for, or if the row's traces do not set it."""

    time: datetime | None = None  # the start of the bucket
    project: str | None = None
    app: str | None = None
    model: str | None = None
    prompt_version: str | None = None
    requests: Requests
    usage: Usage


def app_figures(
    warehouse: Warehouse,
    scope: Scope,
    start: datetime,
    end: datetime,
    group_by: Sequence[Dimension] = (Dimension.APP,),
    where: Filter | None = None,
    bucket: Bucket | None = None,
) -> list[AppRow]:
    """The UTC hours that [start, end) touches. Grouping by day is the same as a bucket of a day."""
    if others := {*group_by, *(where or {})} - set(APP_DIMENSIONS):
        raise InvalidInputError(f"App figures are not kept by {', '.join(sorted(other.name for other in others))}.")
    if bucket is None and Dimension.DAY in group_by:
        bucket = Bucket.DAY
    start, end = window(start, end)
    start = start.replace(minute=0, second=0, microsecond=0)
    is_whole_days = all(moment.time() == datetime.min.time() for moment in (start, end))
    mart, period = ("app_daily", "day") if is_whole_days and bucket is not Bucket.HOUR else ("app_hourly", "hour")

    columns = [dimension.value for dimension in dict.fromkeys(group_by) if dimension is not Dimension.DAY]
    time = [f"toStartOfInterval(toDateTime({period}, 'UTC'), INTERVAL 1 {bucket.value}) AS time"] if bucket else []
    keys = ["time", *columns] if bucket else columns
    condition, values = matching(where or {})
    rows = bounded_rows(
        warehouse,
        f"""SELECT {", ".join([*time, *columns, REQUEST_SUMS, USAGE_SUMS])}
        FROM gold.{mart}_sketches AS figures
        WHERE figures.project IN {{projects:Array(String)}} AND {condition}
            AND toDateTime({period}, 'UTC') >= {{start:DateTime('UTC')}}
            AND toDateTime({period}, 'UTC') < {{end:DateTime64(6, 'UTC')}}
        {grouped_by(keys)}""",
        scope.params | values | {"start": start, "end": end},
    )
    return [
        AppRow(**{name: row[name] or None for name in keys}, requests=Requests.of(row), usage=Usage.of(row))
        for row in rows
    ]
