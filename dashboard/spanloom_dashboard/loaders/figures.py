"""Cost, requests and health."""

from __future__ import annotations

from collections.abc import Callable
from decimal import Decimal
from typing import Any

from spanloom_dashboard import data
from spanloom_dashboard.periods import DAY, EARLIEST, LATEST, Period

Json = dict[str, Any]
USAGE = "usage { llmCalls unpricedCalls inputTokens outputTokens costUsd cacheSavingsUsd }"
REQUESTS = "requests { count failed errorRate p95LatencyMs thumbsUp thumbsDown thumbsDownRate }"
WINDOW = "start: $start, end: $end, project: $project"
BEFORE = "start: $startBefore, end: $endBefore, project: $project"
BOTH = "$project: String, $start: DateTime!, $end: DateTime!, $startBefore: DateTime!, $endBefore: DateTime!"
OVERVIEW = f"""query({BOTH}, $bucket: Bucket!) {{
    total: appFigures({WINDOW}, groupBy: []) {{ {REQUESTS} {USAGE} }}
    totalBefore: usage({BEFORE}) {{ {USAGE} }}
    apps: appFigures({WINDOW}) {{ app {REQUESTS} {USAGE} }}
    appsBefore: usage({BEFORE}, groupBy: [APP]) {{ app {USAGE} }}
    versions: appFigures({WINDOW}, groupBy: [APP, PROMPT_VERSION]) {{ app promptVersion {REQUESTS} {USAGE} }}
    trend: appFigures({WINDOW}, bucket: $bucket) {{ time app usage {{ costUsd }} }} }}"""
BREAKDOWN = f"""query({BOTH}, $by: Dimension!) {{
    now: usage({WINDOW}, groupBy: [$by]) {{ model team customer {USAGE} }}
    before: usage({BEFORE}, groupBy: [$by]) {{ model team customer {USAGE} }} }}"""
NAMES = f"""query($project: String, $start: DateTime!, $end: DateTime!) {{
    usage({WINDOW}, groupBy: [APP, MODEL]) {{ app model }} }}"""
LIVE = f"""query($project: String, $minutes: Int!) {{ modelledUntil(project: $project)
    live(minutes: $minutes, project: $project) {{ since asOf {REQUESTS} {USAGE}
        apps {{ app {REQUESTS} {USAGE} }} minutes {{ time requests {{ count failed }} }} }} }}"""
HEALTH = f"""query($project: String, $start: DateTime!, $end: DateTime!) {{
    gaps({WINDOW}) {{ minute reason count app }}
    canary(project: $project) {{ outcome detail sentAt }}
    open: incidents(open: true, first: 1000) {{ project title detail openedAt resolvedAt }}
    resolved: incidents(open: false) {{ project title detail openedAt resolvedAt }} }}"""
CHARGEBACK = f"query($project: String, $start: DateTime!, $end: DateTime!) {{ chargebackCsv({WINDOW}) }}"


def modelled_until() -> str | None:
    until: str | None = data.load("{ modelledUntil }", fresh=True)["modelledUntil"]
    return until


def overview(period: Period, before: Period, as_of: str | None) -> Json:
    """Here and below, `as_of` is what `modelled_until` gave. It ends the cache's hold when the models have run."""
    bucket = "DAY" if period.step == DAY else "HOUR"
    return data.load(OVERVIEW, **_windows(period, before), bucket=bucket, asOf=as_of)


def breakdown(by: str, period: Period, before: Period, as_of: str | None) -> Json:
    found = data.load(BREAKDOWN, **_windows(period, before), by=by.upper(), asOf=as_of)
    return {when: [row for row in rows if row["usage"]["llmCalls"]] for when, rows in found.items()}


def names(period: Period, as_of: str | None) -> dict[str, set[str]]:
    """The apps and the models."""
    rows = data.load(NAMES, start=period.start, end=period.end, asOf=as_of)["usage"]
    return {kind: {row[kind] for row in rows if row[kind]} for kind in ("app", "model")}


def has_history(as_of: str | None) -> bool:
    return bool(names(Period.of_days(EARLIEST, LATEST), as_of)["app"])


def live(minutes: int) -> Json:
    found = data.load(LIVE, fresh=True, minutes=minutes)
    return {**found["live"], "modelledUntil": found["modelledUntil"]}


def health(period: Period) -> Json:
    """Incidents are the project's and, for those who may see them, the platform's own."""
    found = data.load(HEALTH, fresh=True, start=period.start, end=period.end)
    incidents = [each for each in found["open"] + found["resolved"] if each["project"] in (data.project(), None)]
    return {"gaps": found["gaps"], "canary": found["canary"], "incidents": incidents}


def chargeback_file(period: Period) -> Callable[[], str]:
    """Called at the click, outside the session, so that only a real download leaves an audit record."""
    client, project = data.visitor().client, data.project()
    return lambda: client.query(CHARGEBACK, project=project, start=period.start, end=period.end)["chargebackCsv"]


def dearest_first(rows: list[Json]) -> list[Json]:
    return sorted(rows, key=lambda row: (-Decimal(row["usage"]["costUsd"] or 0), -row["usage"]["llmCalls"]))


def _windows(period: Period, before: Period) -> Json:
    return {"start": period.start, "end": period.end, "startBefore": before.start, "endBefore": before.end}
