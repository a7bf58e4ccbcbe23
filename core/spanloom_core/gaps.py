"""Counts of what was refused or dropped, by project and minute."""

from __future__ import annotations

import threading
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum

import pyarrow as pa

from spanloom_core.access import Scope
from spanloom_core.warehouse.client import Warehouse


class GapReason(StrEnum):
    # Whole requests, whose spans were never counted.
    OVER_QUOTA = "over_quota"
    OVERLOADED = "overloaded"
    STORE_DOWN = "store_down"
    TOO_LARGE = "too_large"
    UNDECODABLE = "undecodable"
    # Single items.
    BAD_SPAN = "bad_span"
    BAD_LOG_RECORD = "bad_log_record"
    DEAD_LETTER = "dead_letter"
    TEXT_WITHHELD = "text_withheld"


@dataclass(frozen=True)
class Gap:
    project: str
    minute: datetime
    reason: GapReason
    count: int


class GapLog:
    """Counts gather in memory, since the commonest reason for one is that the warehouse is down."""

    def __init__(self, warehouse: Warehouse) -> None:
        self._warehouse = warehouse
        self._counts: Counter[tuple[str, datetime, str]] = Counter()
        self._lock = threading.Lock()

    def add(self, project: str, reason: GapReason, count: int = 1) -> None:
        if count:
            with self._lock:
                self._counts[project, datetime.now(UTC).replace(second=0, microsecond=0), reason.value] += count

    def flush(self) -> None:
        """If this raises, the counts are kept for the next call."""
        with self._lock:
            counts = self._counts.copy()
        if counts:
            rows = [{"project": p, "minute": m, "reason": r, "count": n} for (p, m, r), n in counts.items()]
            self._warehouse.insert("bronze.gaps", pa.Table.from_pylist(rows))
            with self._lock:
                self._counts -= counts


def find_gaps(warehouse: Warehouse, scope: Scope, start: datetime, end: datetime) -> list[Gap]:
    rows = warehouse.rows(
        """
        SELECT project, minute, reason, sum(count) AS total
        FROM bronze.gaps
        WHERE project IN {projects:Array(String)}
            AND minute >= toStartOfMinute({start:DateTime64(6, 'UTC')}) AND minute < {end:DateTime64(6, 'UTC')}
        GROUP BY project, minute, reason
        ORDER BY minute, project, reason
        """,
        scope.params | {"start": start, "end": end},
    )
    return [Gap(row["project"], row["minute"], GapReason(row["reason"]), row["total"]) for row in rows]
