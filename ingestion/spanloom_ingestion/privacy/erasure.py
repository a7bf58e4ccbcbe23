"""Erasing a user or a trace: a tombstone stops new text at once, and the stored text is then removed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from spanloom_core.control.projects import get_project
from spanloom_core.control.purging import purge_deleted
from spanloom_core.control.tables import now
from spanloom_core.control.tombstones import (
    Tombstone,
    bury,
    bury_traces,
    mark,
    unswept_tombstones,
)
from spanloom_core.datasets.origins import origins_of_user
from spanloom_core.errors import InvalidInputError
from spanloom_core.stores import Stores
from spanloom_core.trace_ids import check_trace_id
from spanloom_core.users import user_hasher
from spanloom_ingestion.privacy.garbage import LONGEST_WRITE, collect_garbage, untidy_days
from spanloom_ingestion.privacy.holders import TEXT_HOLDERS, TEXT_TABLES, text_lock

# The arrival counts too, since the clock of the user's app may run ahead.
TRACES_OF_USER = """
    SELECT DISTINCT trace_id FROM bronze.spans
    WHERE project = {project:String} AND user_hash = {user:String}
        AND (start_time <= {until:DateTime64(6, 'UTC')} OR ingested_at < {until:DateTime64(3, 'UTC')})
    UNION DISTINCT
    SELECT DISTINCT trace_id FROM bronze.span_text
    WHERE project = {project:String} AND user_hash = {user:String} AND time <= {until:DateTime64(6, 'UTC')}
"""


@dataclass(frozen=True)
class Removed:
    traces: int  # that the erasure covers, whether or not they still had text
    records: int  # of text: those of spans, of log records and so on


def bury_trace(stores: Stores, project: str, trace_id: str) -> str:
    """Returns the id as it is stored. The trace need not have arrived yet."""
    subject = check_trace_id(trace_id)
    bury(stores.control, get_project(stores.control, project).name, "trace", subject)
    return subject


def bury_user(stores: Stores, project: str, user_id: str) -> str:
    """Returns the user's hash. The id is as the application sends it, and is not stored."""
    if not user_id:
        raise InvalidInputError("Give the user's id.")
    subject = user_hasher(stores.settings, project)(user_id)
    bury(stores.control, get_project(stores.control, project).name, "user", subject)
    return subject


def remove_buried_text(stores: Stores, project: str) -> Removed:
    """Carry out the project's erasures. Each is looked at again until no write from before it can be in flight."""
    with text_lock(stores, project):
        began = now()
        users = [stone for stone in unswept_tombstones(stores.control, project) if stone.kind == "user"]
        for user in users:
            bury_traces(stores.control, project, _traces_of(stores, user))
        traces = [stone for stone in unswept_tombstones(stores.control, project) if stone.kind == "trace"]
        fresh = [stone for stone in (*users, *traces) if stone.removed_at is None]
        settled = [stone for stone in (*users, *traces) if stone.erased_at + LONGEST_WRITE <= began]

        trace_ids = [bytes.fromhex(stone.subject) for stone in traces]
        records = sum(holder.erase(stores, project, trace_ids) for holder in TEXT_HOLDERS)
        if records or fresh or settled:  # a writer that was killed leaves text that no row leads to
            collect_garbage(stores, project, untidy_days(stores, project))
            purge_deleted(stores, TEXT_TABLES)
        mark(stores.control, fresh, "removed_at")
        mark(stores.control, settled, "swept_at")
    return Removed(sum(stone.kind == "trace" for stone in fresh), records)


def _traces_of(stores: Stores, user: Tombstone) -> Sequence[bytes]:
    params = {"project": user.project, "user": user.subject, "until": user.erased_at}
    in_datasets = origins_of_user(stores.control, user.project, user.subject, user.erased_at)
    return [*in_datasets, *(row["trace_id"] for row in stores.warehouse.rows(TRACES_OF_USER, params))]
