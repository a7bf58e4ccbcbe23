"""Pages of traces, newest first, as of the last model run."""

from __future__ import annotations

import base64
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from spanloom_core.access import Scope
from spanloom_core.errors import InvalidInputError
from spanloom_core.queries.figures import EARLIEST, LATEST, window
from spanloom_core.queries.previews import Search
from spanloom_core.queries.traces import TRACE_ID, Thumb, TraceSummary
from spanloom_core.warehouse.client import Warehouse

MAX_PAGE_SIZE = 500
NANOSECONDS = 10**9
FIRST_LOOK_NS = 3600 * NANOSECONDS
CURSOR = re.compile(rb"(\d{1,18}|[1-8]\d{18}):([0-9a-f]{32}):([\w.-]+)")
POSITION = "(toUnixTimestamp64Nano(start_time), lower(hex(trace_id)), project)"
BETWEEN = """
    start_time >= fromUnixTimestamp64Nano({oldest:Int64}, 'UTC')
    AND start_time <= fromUnixTimestamp64Nano({newest:Int64}, 'UTC')
"""
CONDITIONS = {
    "app": "app = {app:String}",
    "model": "has(models, {model:String})",
    "prompt_version": "prompt_version = {prompt_version:String}",
    "environment": "environment = {environment:String}",
    "has_error": "has_error = {has_error:Bool}",
    "failed": "failed = {failed:Bool}",
    "feedback": "feedback = {feedback:String}",
    "conversation_id": "conversation_id = {conversation_id:String}",
    "user_hashes": "user_hash IN {user_hashes:Array(String)}",
    "team": "team = {team:String}",
    "customer": "customer = {customer:String}",
    "tag": "has(tags, {tag:String})",
    "min_latency_ms": "latency_ms >= {min_latency_ms:Float64}",
    "failed_check": f"""(project, toStartOfMinute(start_time), trace_id) IN (
        SELECT project, toStartOfMinute(start_time), trace_id FROM bronze.check_results FINAL
        WHERE project IN {{projects:Array(String)}} AND {BETWEEN}
            AND scores[indexOf(checks, {{failed_check:String}})] = 0
    )""",
    "verdict": f"""(project, trace_id) IN (
        SELECT project, trace_id FROM bronze.verdicts FINAL
        WHERE project IN {{projects:Array(String)}} AND {BETWEEN} AND (judge, label) = {{verdict:Tuple(String, String)}}
    )""",
    "trace_ids": """(project, toStartOfMinute(start_time), trace_id) IN (
        SELECT project, minute, trace_id FROM silver.trace_arrivals
        WHERE trace_id IN (SELECT toFixedString(unhex(arrayJoin({trace_ids:Array(String)})), 16))
    )""",
}
Position = tuple[int, str, str]  # start in nanoseconds, trace id, project


@dataclass(frozen=True)
class TraceFilter:
    """Traces that start in [start, end) and match every field that is not None."""

    start: datetime | None = None
    end: datetime | None = None
    app: str | None = None
    model: str | None = None  # of any of its calls
    prompt_version: str | None = None
    environment: str | None = None
    has_error: bool | None = None
    failed: bool | None = None
    feedback: Thumb | None = None
    conversation_id: str | None = None
    user_hashes: Sequence[str] | None = None  # one user has a different hash in each project
    team: str | None = None
    customer: str | None = None
    tag: str | None = None
    min_latency_ms: float | None = None
    failed_check: str | None = None
    verdict: tuple[str, str] | None = None  # a judge and a label
    trace_ids: Sequence[str] | None = None  # hex
    search: Search | None = None


@dataclass(frozen=True)
class TracePage:
    traces: list[TraceSummary]
    cursors: list[str]  # one for each trace: pass it as `after` to go on from there
    has_next: bool


def list_traces(
    warehouse: Warehouse,
    scope: Scope,
    where: TraceFilter,
    first: int = 50,
    after: str | None = None,
    sift: Callable[[list[TraceSummary]], list[TraceSummary]] = list,
) -> TracePage:
    """`sift` returns those that may be shown, by what the warehouse does not know. Others take their places."""
    if not 1 <= first <= MAX_PAGE_SIZE:
        raise InvalidInputError(f"`first` must be between 1 and {MAX_PAGE_SIZE}.")
    shown: dict[Position, TraceSummary] = {}
    last, count = _decode(after) if after else None, first + 1
    while len(shown) <= first:
        found = _find(warehouse, scope, where, count, last)
        summaries = {(each.id, each.project): each for each in sift(_summaries(warehouse, scope, found))}
        # A run in between may have moved a trace, which then shows at its new place.
        shown |= {position: summaries[position[1:]] for position in found if position[1:] in summaries}
        if len(found) < count:
            break
        last, count = found[-1], MAX_PAGE_SIZE
    page = list(shown)[:first]
    return TracePage([shown[position] for position in page], list(map(_encode, page)), len(shown) > first)


def _find(warehouse: Warehouse, scope: Scope, where: TraceFilter, count: int, after: Position | None) -> list[Position]:
    """Looks back over ever longer stretches, so that a page costs what it has to read and not the whole history."""
    params: dict[str, Any] = {name: value for name in CONDITIONS if (value := getattr(where, name)) is not None}
    conditions = ["project IN {projects:Array(String)}", BETWEEN, *(CONDITIONS[name] for name in params)]
    if where.trace_ids is not None:
        params["trace_ids"] = [trace_id for trace_id in where.trace_ids if TRACE_ID.fullmatch(trace_id)]
    if where.search is not None:
        has_words, values = where.search.condition()
        conditions.append(has_words)
        params |= values
    start, end = window(where.start or EARLIEST, where.end or LATEST)
    [stored] = warehouse.rows(
        """SELECT toUnixTimestamp64Nano(min(start_time)) AS oldest, toUnixTimestamp64Nano(max(start_time)) AS newest
        FROM silver.trace_versions"""
    )
    floor, newest = max(_nanoseconds(start), stored["oldest"]), min(_nanoseconds(end) - 1, stored["newest"])
    if after:
        newest = min(newest, after[0])
        params["after"] = after
        conditions.append(f"{POSITION} < {{after:Tuple(Int64, String, String)}}")

    sql = f"""
        SELECT {POSITION} AS position FROM silver.trace_versions FINAL
        WHERE {" AND ".join(conditions)}
        ORDER BY start_time DESC, trace_id DESC, project DESC LIMIT {{count:UInt32}}
    """
    is_indexed = any(name in params for name in ("trace_ids", "conversation_id", "user_hashes"))
    stretch = newest - floor if is_indexed else FIRST_LOOK_NS
    found: list[Position] = []
    while len(found) < count and newest >= floor:
        bounds = {"oldest": max(floor, newest - stretch), "newest": newest, "count": count - len(found)}
        found += [row["position"] for row in warehouse.rows(sql, scope.params | params | bounds)]
        newest, stretch = bounds["oldest"] - 1, stretch * 12
    return found


def _summaries(warehouse: Warehouse, scope: Scope, positions: list[Position]) -> list[TraceSummary]:
    if not positions:
        return []
    rows = warehouse.rows(
        """SELECT * FROM silver.traces
        WHERE project IN {projects:Array(String)}
            AND toStartOfMinute(start_time) IN {minutes:Array(DateTime('UTC'))}
            AND trace_id IN (SELECT toFixedString(unhex(arrayJoin({trace_ids:Array(String)})), 16))""",
        {
            **scope.params,
            "minutes": sorted({start // NANOSECONDS // 60 * 60 for start, _, _ in positions}),
            "trace_ids": [trace_id for _, trace_id, _ in positions],
        },
    )
    return list(map(TraceSummary.of, rows))


def _nanoseconds(moment: datetime) -> int:
    return int(moment.replace(microsecond=0).timestamp()) * NANOSECONDS + moment.microsecond * 1000


def _encode(position: Position) -> str:
    return base64.urlsafe_b64encode(":".join(map(str, position)).encode()).decode()


def _decode(cursor: str) -> Position:
    try:
        parts = CURSOR.fullmatch(base64.urlsafe_b64decode(cursor))
    except ValueError:
        parts = None
    if parts is None:
        raise InvalidInputError("`after` is not a cursor from this list.")
    return int(parts[1]), parts[2].decode(), parts[3].decode()
