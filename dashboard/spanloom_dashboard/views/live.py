"""The table of the last minutes, which needs no model run."""

from __future__ import annotations

from spanloom_dashboard import formats, tables
from spanloom_dashboard.loaders.figures import Json, dearest_first
from spanloom_dashboard.views import cells

EVERY_SECONDS = 10


def live_table(live: Json) -> None:
    rows: list[tables.Row] = [
        {
            "App": cells.traces_link(row["app"], app=row["app"], period="today"),
            "Cost": cells.cost(row["usage"]),
            "Model calls": formats.count(row["usage"]["llmCalls"]),
            **cells.request_columns(row["requests"], app=row["app"], period="today"),
        }
        for row in dearest_first(live["apps"])
    ]
    tables.table("Live figures", rows)
