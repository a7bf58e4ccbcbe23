"""Chart builders: figures in, a Vega-Lite specification out. Names are values, never part of an expression."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import cycle
from typing import Any

from spanloom_dashboard import colours, formats
from spanloom_dashboard.periods import DAY, Period

Chart = dict[str, Any]
Point = tuple[datetime, str, float, str]  # when, the series, the value, and the value as it is written
OTHER_APPS = "(other apps)"
MINUTE = timedelta(minutes=1)
DOLLARS = "$,.4~r"


def cost_trend(rows: Sequence[Mapping[str, Any]], period: Period, app_colours: Mapping[str, str]) -> Chart:
    """Unpriced calls have no bar. The table of apps is its legend."""
    sums: dict[tuple[str, str], Decimal] = defaultdict(Decimal)
    for row in rows:
        if amount := Decimal(row["costUsd"] or 0):
            sums[row["time"], row["app"] if row["app"] in app_colours else OTHER_APPS] += amount
    points = [(datetime.fromisoformat(at), app, float(usd), formats.dollars(usd)) for (at, app), usd in sums.items()]
    drawn = {app for _, app in sums}
    palette = {app: colour for app, colour in {**app_colours, OTHER_APPS: colours.GREY}.items() if app in drawn}
    chart = _bars(points, period, period.step, palette, "Cost", DOLLARS)
    chart["encoding"]["color"]["legend"] = None
    return chart | {"padding": {"top": 12, "bottom": 4}}


def live_traffic(live: Mapping[str, Any]) -> Chart:
    points = []
    for row in live["minutes"]:
        at, failed = datetime.fromisoformat(row["time"]), row["requests"]["failed"]
        for outcome, number in (("Succeeded", row["requests"]["count"] - failed), ("Failed", failed)):
            points.append((at, outcome, number, formats.count(number)))
    first, last = (datetime.fromisoformat(live[name]).replace(second=0, microsecond=0) for name in ("since", "asOf"))
    palette = {"Succeeded": colours.SERIES[0], "Failed": colours.BAD}
    return _bars(points, Period(first, last + 2 * MINUTE), MINUTE, palette, "Requests", ",d")


def gap_trend(gaps: Sequence[Mapping[str, Any]], period: Period, names: Mapping[str, str]) -> Chart:
    sums: dict[tuple[datetime, str], int] = defaultdict(int)
    for gap in gaps:
        at = datetime.fromisoformat(gap["minute"])
        sums[at - (at - period.start) % period.step, names[gap["reason"]]] += gap["count"]
    points = [(at, reason, number, formats.count(number)) for (at, reason), number in sums.items()]
    palette = dict(zip(sorted({reason for _, reason in sums}), cycle(colours.SERIES), strict=False))
    return _bars(points, period, period.step, palette, "Count", ",d")


def layer(values: Sequence[Mapping[str, Any]], mark: Mapping[str, Any], **encoding: Any) -> Chart:
    """Data in a layer goes to the browser as it is. Streamlit would load pandas to convert a chart's own."""
    return {"data": {"values": values}, "mark": mark, "encoding": encoding}


def _bars(
    points: Iterable[Point], period: Period, step: timedelta, palette: Mapping[str, str], measure: str, axis: str
) -> Chart:
    """Times are labels, so that they stay in UTC whatever the browser's zone, and quiet ones keep their place."""
    length = period.end - period.start
    if step >= DAY:
        written = "%d %b %Y" if length > 365 * DAY else "%d %b"
    else:
        written = "%d %b %H:%M" if length > DAY else "%H:%M"
    times = [(period.start + number * step).strftime(written) for number in range(length // step)]
    values = [
        {"time": at.strftime(written), "series": series, "value": value, "written": text}
        for at, series, value, text in points
    ]
    return {
        "height": 240,
        "layer": [layer(values, {"type": "bar"})],
        "encoding": {
            "x": {
                "field": "time",
                "type": "ordinal",
                "title": None,
                "scale": {"domain": times, "paddingInner": 0.25},
                "axis": {"labelAngle": 0, "labelOverlap": True, "labelSeparation": 12},
            },
            "y": {
                "field": "value",
                "type": "quantitative",
                "title": None,
                "axis": {"format": axis, "tickCount": 4, **({"tickMinStep": 1} if axis.endswith("d") else {})},
            },
            "color": {
                "field": "series",
                "type": "nominal",
                "scale": {"domain": list(palette), "range": list(palette.values())},
                "legend": {"title": None, "orient": "bottom", "offset": 8},
            },
            "tooltip": [
                {"field": "time", "title": "When (UTC)"},
                {"field": "series", "title": "Of"},
                {"field": "written", "title": measure},
            ],
        },
    }
