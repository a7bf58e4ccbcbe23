"""Deletes what is older than each project wants to keep."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import date, timedelta

from spanloom_core.control.projects import Project
from spanloom_core.control.tables import now
from spanloom_core.modelling.expiry import GOLD_TABLES, SPAN_TABLES, days_still_arriving, expire_gold, expire_spans
from spanloom_core.stores import Stores
from spanloom_ingestion.privacy.dataset_items import remember_users_of_spans
from spanloom_ingestion.privacy.garbage import collect_garbage, is_closed, untidy_days
from spanloom_ingestion.privacy.holders import TEXT_HOLDERS, text_lock

EARLIEST_DAY = date(1970, 1, 1)  # that the warehouse's dates can hold
IMPORT_GRACE_DAYS = 7


def expire_text(stores: Stores, project: Project) -> None:
    with text_lock(stores, project.name):
        for holder in TEXT_HOLDERS:
            holder.expire(stores, project.name, max(project.settings.first_text_day(), EARLIEST_DAY))
        # Done once for each day, this spares an erasure the days on which its subject has no text.
        collect_garbage(stores, project.name, set(filter(is_closed, untidy_days(stores, project.name))))


def expire_metadata(stores: Stores, project: Project) -> None:
    span_days, gold_days = project.settings.span_retention_days, project.settings.gold_retention_days
    if _has_older_rows(stores, project.name, SPAN_TABLES, first_day := _days_ago(span_days)):
        since = now() - timedelta(min(span_days, IMPORT_GRACE_DAYS))
        spared = days_still_arriving(stores.warehouse, project.name, first_day, since)
        remember_users_of_spans(stores, project.name, first_day)
        expire_spans(stores.warehouse, project.name, first_day, spared)
    if gold_days and _has_older_rows(stores, project.name, GOLD_TABLES, first_day := _days_ago(gold_days)):
        expire_gold(stores.warehouse, project.name, first_day)


def _days_ago(days: int) -> date:
    return max(now().date() - timedelta(days), EARLIEST_DAY)


def _has_older_rows(stores: Stores, project: str, time_columns: Mapping[str, str], day: date) -> bool:
    looks = (
        f"(SELECT 1 FROM {table} WHERE project = {{project:String}} AND toDate({time}) < {{day:Date}} LIMIT 1)"
        for table, time in time_columns.items()
    )
    return bool(stores.warehouse.rows(" UNION ALL ".join(looks), {"project": project, "day": day}))
