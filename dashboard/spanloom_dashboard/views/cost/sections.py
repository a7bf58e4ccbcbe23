"""The parts of the cost page."""

from __future__ import annotations

import streamlit as st

from spanloom_dashboard import charts, colours, formats, tables, url
from spanloom_dashboard.loaders import figures
from spanloom_dashboard.loaders.figures import Json, dearest_first
from spanloom_dashboard.periods import DAY, Period
from spanloom_dashboard.text import plain
from spanloom_dashboard.views import cells

BREAKDOWNS = ("model", "team", "customer")
NO_CALLS = {"costUsd": "0", "cacheSavingsUsd": "0", "unpricedCalls": 0, "llmCalls": 0}


def totals(overview: Json) -> None:
    [total], [before] = overview["total"], overview["totalBefore"]
    usage = total["usage"]
    cost, requests, savings, unpriced = (column.container(border=True, height="stretch") for column in st.columns(4))
    moved = formats.change(usage, before["usage"])
    cost.metric("Cost", plain(cells.cost(usage).text), moved, delta_color="inverse", help="Of the priced calls.")
    requests.metric("Requests", formats.count(total["requests"]["count"]))
    savings.metric(
        "Saved by caching",
        plain(formats.savings(usage)),
        help="What reads from the providers' prompt caches saved, less the premium for writes.",
    )
    unpriced.metric("Unpriced calls", formats.count(usage["unpricedCalls"]), help="They are not in the cost.")


def apps(overview: Json, period: Period) -> None:
    ranked = dearest_first(overview["apps"])
    palette = colours.series_colours([row["app"] for row in ranked])
    before = {row["app"]: row["usage"] for row in overview["appsBefore"]}
    rows: list[tables.Row] = [
        {
            "App": cells.traces_link(row["app"], palette.get(row["app"], colours.GREY), app=row["app"]),
            **cells.cost_columns(row["usage"], before.get(row["app"])),
            **cells.request_columns(row["requests"], app=row["app"]),
        }
        for row in ranked
    ]
    rows += [
        dict.fromkeys(rows[0]) | {"App": name, **cells.cost_columns(NO_CALLS, before[name])}
        for name in sorted(before.keys() - {row["app"] for row in ranked})
    ]
    tables.table("Cost by app", rows)
    chart = charts.cost_trend(overview["trend"], period, palette)
    if chart["data"]["values"]:
        st.subheader("Cost by day" if period.step == DAY else "Cost by hour", anchor=False)
        st.vega_lite_chart(chart, width="stretch")


def versions(overview: Json) -> None:
    st.subheader("By prompt version", anchor=False)
    rows = [
        {
            "App": row["app"],
            "Prompt version": cells.traces_link(row["promptVersion"], app=row["app"], prompt=row["promptVersion"]),
            "Cost": cells.cost(row["usage"]),
            **cells.request_columns(row["requests"], app=row["app"], prompt=row["promptVersion"]),
        }
        for row in overview["versions"]
        if row["requests"]["count"] or row["usage"]["llmCalls"]
    ]
    if rows:
        tables.table("By prompt version", rows, words=["Prompt version"])


def breakdown(period: Period, before: Period, as_of: str | None) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("Where it goes", anchor=False)
        by = st.segmented_control(
            "Split by",
            BREAKDOWNS,
            format_func=str.capitalize,
            required=True,
            label_visibility="collapsed",
            **url.mirrored("by", BREAKDOWNS[0], BREAKDOWNS),
        )
    by = by or BREAKDOWNS[0]
    found = figures.breakdown(by, period, before, as_of)
    earlier = {row[by]: row["usage"] for row in found["before"]}
    now = {row[by]: row["usage"] for row in dearest_first(found["now"])}
    now |= {name: NO_CALLS for name in earlier if name not in now}
    rows = [
        {
            by.capitalize(): cells.traces_link(name, **{by: name}),
            **cells.cost_columns(usage, earlier.get(name)),
            "Calls": formats.count(usage["llmCalls"]),
            "Tokens in": formats.count(usage.get("inputTokens")),
            "Tokens out": formats.count(usage.get("outputTokens")),
            "Saved by caching": formats.savings(usage),
        }
        for name, usage in now.items()
    ]
    if rows:
        tables.table(f"Cost by {by}", rows)
    else:
        st.caption("No model calls in this period.")


def chargeback(period: Period) -> None:
    st.subheader("Chargeback", anchor=False)
    st.caption("The period's calls, tokens and exact cost by team, app and customer. Downloads are audited.")
    name = f"chargeback-{period.first_day}-{period.last_day}.csv"
    st.download_button("Download CSV", figures.chargeback_file(period), name, "text/csv", on_click="ignore")
