"""The last few minutes, with no model run."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from spanloom_core.access import Scope
from spanloom_core.errors import InvalidInputError
from spanloom_core.queries.apps import AppRow
from spanloom_core.queries.figures import REQUEST_SUMS, USAGE_SUMS, Requests, Usage
from spanloom_core.queries.views import subquery
from spanloom_core.warehouse.client import Warehouse

MAX_MINUTES = 60
CLOCK_SKEW = timedelta(minutes=1)  # an app's clock may run ahead of ours


@dataclass(frozen=True)
class Live:
    since: datetime
    as_of: datetime
    requests: Requests
    usage: Usage
    apps: list[AppRow]
    minutes: list[AppRow]  # those with traffic, oldest first


def live_figures(warehouse: Warehouse, scope: Scope, minutes: int = 5) -> Live:
    """Traces and calls that started in the last `minutes`."""
    if not 1 <= minutes <= MAX_MINUTES:
        raise InvalidInputError(f"`minutes` must be between 1 and {MAX_MINUTES}.")
    now = datetime.now(UTC)
    since = now - timedelta(minutes=minutes)
    sql = f"""
        SELECT grouping(minute) AS is_all_minutes, grouping(app) AS is_all_apps, minute, project, app,
            {REQUEST_SUMS}, {USAGE_SUMS}
        FROM {subquery(warehouse, "silver.live_minutes")} AS figures
        GROUP BY GROUPING SETS ((), (project, app), (minute))
        ORDER BY minute, project, app
    """
    rows = warehouse.rows(sql, scope.params | {"since": since, "until": now + CLOCK_SKEW})
    [total] = [row for row in rows if row["is_all_minutes"] and row["is_all_apps"]]
    return Live(
        since=since,
        as_of=now,
        requests=Requests.of(total),
        usage=Usage.of(total),
        apps=[
            AppRow(project=row["project"], app=row["app"], requests=Requests.of(row), usage=Usage.of(row))
            for row in rows
            if not row["is_all_apps"]
        ],
        minutes=[
            AppRow(time=row["minute"], requests=Requests.of(row), usage=Usage.of(row))
            for row in rows
            if not row["is_all_minutes"]
        ],
    )
