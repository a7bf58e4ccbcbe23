"""Charts over continuous time: a metric with its interval, and the month's cost with its forecast."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, time
from decimal import Decimal
from itertools import accumulate, cycle
from typing import Any

from spanloom_dashboard import colours, formats, measures
from spanloom_dashboard.charts import DOLLARS, Chart, layer
from spanloom_dashboard.periods import DAY, Period

Json = Mapping[str, Any]
MOST_NUMBERED = 12  # more markers than this would cover each other's numbers
MOST_TICKS = 8
DASHES = [5, 4]


def quality_trend(series: Sequence[Json], markers: Sequence[Json], period: Period) -> Chart:
    """A line with its band for each version of the evaluator. A point stands in the middle of its bucket."""
    points = _points(series, period)
    names = list(dict.fromkeys(point["series"] for point in points))
    colour = {
        "field": "series",
        "type": "nominal",
        "scale": {"domain": names, "range": [each for each, _ in zip(cycle(colours.SERIES), names, strict=False)]},
        "legend": {"title": None, "orient": "bottom", "offset": 8} if len(names) > 1 else None,
    }
    is_rate = series[0]["scale"] == "RATE"
    y = _y("mean", ".1~%" if is_rate else ",.3~g") | {"scale": {"zero": is_rate}}
    tooltip = _tooltip(when="When (UTC)", written="Value", interval="95% interval", sample="Sample size")
    bounded = [point for point in points if point["low"] is not None and point["high"] is not None]
    band = {"y": y | {"field": "low"}, "y2": {"field": "high"}, "color": colour}
    layers = [
        layer(bounded, {"type": "area", "opacity": 0.16}, **band),
        layer(bounded, {"type": "rule", "opacity": 0.35}, **band),  # a lone point has no area
        layer(points, {"type": "line", "strokeWidth": 2}, y=y, color=colour),
        layer(points, {"type": "circle", "size": 55, "opacity": 1}, y=y, color=colour, tooltip=tooltip),
        *_markers(markers),
    ]
    return {"height": 280, "encoding": {"x": _x(period)}, "layer": layers}


def sample_sizes(series: Sequence[Json], period: Period) -> Chart:
    """To stand below `quality_trend`."""
    bars = layer(
        _points(series, period),
        {"type": "bar", "color": colours.GREY, "opacity": 0.5},
        x=_x(period) | {"field": "left", "axis": None},
        x2={"field": "right"},
        y=_y("count", ",d", ticks=2),
        y2={"datum": 0},
        tooltip=_tooltip(when="When (UTC)", sample="Sample size"),
    )
    return {"height": 80, "layer": [bars]}


def month_to_date(forecast: Json, budget: str | None, now: datetime) -> Chart:
    """The running total: solid until now, dashed from then on."""
    days = forecast["days"]
    month = Period.of_days(*(date.fromisoformat(days[end]["day"]) for end in (0, -1)))
    ends = [datetime.combine(date.fromisoformat(day["day"]) + DAY, time.min, UTC) for day in days]
    totals = accumulate(Decimal(day["spentUsd"]) + Decimal(day["expectedUsd"]) for day in days)
    known = sorted([(month.start, Decimal(0)), *zip(ends, totals, strict=True), (now, Decimal(forecast["spentUsd"]))])
    points = [
        {
            "time": _instant(at),
            "usd": float(usd),
            "when": formats.minute(at.isoformat()),
            "written": formats.dollars(usd),
        }
        for at, usd in known
    ]
    present = [at for at, _ in known].index(now)
    line = {"type": "line", "color": colours.SERIES[0], "strokeWidth": 2}
    drawn = {"x": _x(month), "y": _y("usd", DOLLARS), "tooltip": _tooltip(when="By (UTC)", written="Cost")}
    layers = [
        layer(points[: present + 1], line | {"strokeWidth": 3}, **drawn),
        layer([points[present]], {"type": "circle", "color": colours.SERIES[0], "size": 60, "opacity": 1}, **drawn),
    ]
    if forecast["forecastUsd"] is not None:
        layers.append(layer(points[present:], line | {"strokeDash": DASHES}, **drawn))
    if budget:
        limit = [{"usd": float(budget), "written": f"Budget {formats.dollars(budget)}"}]
        label = {"type": "text", "align": "left", "dx": 4, "dy": 10, "color": colours.BAD}
        layers += [
            layer(limit, {"type": "rule", "color": colours.BAD}, y=drawn["y"]),
            layer(limit, label, y=drawn["y"], x={"value": 0}, text={"field": "written"}),
        ]
    return {"height": 240, "layer": layers}


def _points(series: Sequence[Json], period: Period) -> list[Json]:
    points: list[Json] = []
    for each in series:
        for point in each["points"]:
            shown, start = measures.shown(each, point), datetime.fromisoformat(point["time"])
            places = {"left": 0.1, "time": 0.5, "right": 0.9}
            points.append(
                shown
                | {name: _instant(start + share * period.step) for name, share in places.items()}
                | {
                    "series": f"Version {each['evaluatorVersion']}",
                    "when": (formats.day if period.step == DAY else formats.minute)(point["time"]),
                    "written": measures.value(each, shown["mean"]),
                    "interval": " to ".join(measures.value(each, shown[end]) for end in ("low", "high")),
                    "sample": formats.count(point["count"]),
                }
            )
    return points


def _markers(markers: Sequence[Json]) -> list[Chart]:
    values = [
        {
            "time": _instant(datetime.fromisoformat(each["at"])),
            "number": number,
            "when": formats.minute(each["at"]),
            "app": each["app"] or "All",
            "what": each["label"],
        }
        for number, each in enumerate(markers, 1)
    ]
    tooltip = _tooltip(when="When (UTC)", app="App", what="Change")
    top = {"y": {"value": 0}, "tooltip": tooltip}
    layers = [layer(values, {"type": "rule", "color": colours.GREY, "strokeDash": DASHES}, tooltip=tooltip)]
    if len(values) <= MOST_NUMBERED:
        layers += [
            layer(values, {"type": "circle", "color": colours.GREY, "size": 320, "opacity": 1}, **top),
            layer(values, {"type": "text", "color": "white", "fontWeight": 600}, text={"field": "number"}, **top),
        ]
    return layers if values else []


def _x(period: Period) -> Chart:
    """Times are numbers, as Vega-Lite cannot merge the fixed domains of layers that are temporal."""
    steps = (period.end - period.start) // period.step
    ticks = [_instant(period.start + number * period.step) for number in range(0, steps, math.ceil(steps / MOST_TICKS))]
    written = "%d %b" if period.step == DAY else "%d %b %H:%M"
    return {
        "field": "time",
        "type": "quantitative",
        "title": None,
        "scale": {"domain": [_instant(period.start), _instant(period.end)], "nice": False, "zero": False},
        "axis": {
            "values": ticks,
            "labelExpr": f"utcFormat(datum.value, '{written}')",
            "labelAlign": "left",
            "grid": False,
        },
    }


def _instant(moment: datetime) -> float:
    return moment.timestamp() * 1000


def _y(field: str, written: str, ticks: int = 4) -> Chart:
    """Of a fixed width, so that charts above each other line up."""
    axis = {"format": written, "tickCount": ticks, "minExtent": 52, "maxExtent": 52}
    return {"field": field, "type": "quantitative", "title": None, "axis": axis}


def _tooltip(**titles: str) -> list[Chart]:
    return [{"field": field, "title": title} for field, title in titles.items()]
