"""The text of spans and log records: rows with previews in the warehouse, and their parts in packs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import date

from spanloom_core.chunks import chunks
from spanloom_core.datasets.redacting import Redact
from spanloom_core.stores import Stores
from spanloom_core.warehouse.bulk import IDS, IDS_AT_ONCE
from spanloom_ingestion.privacy.garbage import (
    PARTITION,
    SYNC,
    DayPacks,
    collect_garbage,
    days_with_packs,
    mark_untidy,
    untidy_days,
)
from spanloom_ingestion.privacy.windows import Scrubbed, Window, in_window


class SpanTextHolder:
    def erase(self, stores: Stores, project: str, trace_ids: Collection[bytes]) -> int:
        sql = f"""
            SELECT day, groupUniqArray(hex(trace_id)) AS ids, uniqExact(trace_id, span_id, record_id) AS records
            FROM bronze.span_text
            WHERE project = {{project:String}} AND trace_id IN (SELECT arrayJoin({IDS}))
            GROUP BY day
        """
        records = 0
        by_day: dict[date, list[str]] = defaultdict(list)
        for wanted in chunks([trace_id.hex() for trace_id in trace_ids], IDS_AT_ONCE):
            for row in stores.warehouse.rows(sql, {"project": project, "ids": list(wanted)}):
                by_day[row["day"]] += row["ids"]
                records += row["records"]
        for day, found in by_day.items():
            for ids in chunks(found, IDS_AT_ONCE):
                _delete_rows(stores, project, day, f"trace_id IN {IDS}", {"ids": list(ids)})
        return records

    def expire(self, stores: Stores, project: str, first_day: date) -> None:
        expired = "WHERE project = {project:String} AND day < {first_day:Date} GROUP BY day"
        rows = stores.warehouse.rows(
            f"SELECT day FROM bronze.span_text {expired} UNION ALL SELECT day FROM bronze.text_index {expired}",
            {"project": project, "first_day": first_day},
        )
        for day in {row["day"] for row in rows} | days_with_packs(stores, project):
            if day < first_day:
                mark_untidy(stores, project, day)
                DayPacks(stores, project, day).drop()

    def delete(self, stores: Stores, project: str, window: Window) -> int:
        days = stores.warehouse.rows(
            f"""
            SELECT day, uniqExact(trace_id, span_id, record_id) AS records FROM bronze.span_text
            WHERE project = {{project:String}} AND {in_window("time")}
            GROUP BY day
            """,
            window.params(project),
        )
        for row in days:
            _delete_rows(stores, project, row["day"], in_window("time"), window.params(project))
        collect_garbage(stores, project, untidy_days(stores, project))
        return sum(row["records"] for row in days)

    def redact_again(self, stores: Stores, project: str, window: Window, redact: Redact) -> Scrubbed:
        from spanloom_ingestion.privacy.reredaction import redact_span_text_again  # loads the redactor

        return redact_span_text_again(stores, project, window, redact)


def _delete_rows(stores: Stores, project: str, day: date, condition: str, params: Mapping[str, object]) -> None:
    """By a mutation, which writes the files and their text index anew. DELETE FROM would only mask the rows."""
    mark_untidy(stores, project, day)
    sql = f"ALTER TABLE bronze.span_text DELETE IN {PARTITION} WHERE {condition}"
    stores.warehouse.command(sql, {**params, "project": project, "day": day}, SYNC)
