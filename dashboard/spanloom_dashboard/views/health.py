"""Health: is everything arriving, and is it being redacted?"""

from __future__ import annotations

from collections import defaultdict

import streamlit as st

from spanloom_dashboard import charts, formats, heading, notices, tables
from spanloom_dashboard.loaders import figures
from spanloom_dashboard.loaders.figures import Json
from spanloom_dashboard.periods import Period
from spanloom_dashboard.text import plain
from spanloom_dashboard.views.live import EVERY_SECONDS, live_table

LIVE_MINUTES = 30
CANARY_SILENCE_SECONDS = 600  # it is sent every minute
GAPS = {
    "OVER_QUOTA": ("Over quota", "Requests answered 429. The sender may have retried; if not, raise the quota."),
    "OVERLOADED": ("Overloaded", "Requests answered 503 for lack of room. The sender may have retried."),
    "STORE_DOWN": ("Store down", "Requests answered 503 while a store was down. The sender may have retried."),
    "TOO_LARGE": ("Too large", "Requests answered 413, and lost. Have the exporter send smaller batches."),
    "UNDECODABLE": ("Undecodable", "Requests answered 400, as they were not OTLP."),
    "BAD_SPAN": ("Bad spans", "Spans rejected from requests that were otherwise stored."),
    "BAD_LOG_RECORD": ("Bad log records", "Log records rejected from requests that were otherwise stored."),
    "DEAD_LETTER": ("Dead letters", "Kafka messages set aside. See spanloom dead-letters list."),
    "TEXT_WITHHELD": ("Text withheld", "Texts dropped as they could not be redacted. Their spans still count."),
    "SDK_BUFFER_FULL": ("SDK buffer full", "Spans, scores and items lost in the app, in a burst or a long outage."),
    "SDK_OVER_QUOTA": ("SDK over quota", "Spans and scores that the SDK dropped after a 429. Raise the quota."),
    "SDK_REFUSED": ("SDK refused", "Spans, scores and items dropped for a wrong key, or as too large or malformed."),
}


def page() -> None:
    period = heading.title_and_period("Health")
    found = figures.health(period)
    for incident in found["incidents"]:
        if not incident["resolvedAt"]:
            st.error(f"**Alert:** {plain(incident['title'])}")
    _canary(found["canary"])
    with st.container(key="live"):
        _live()
    _gaps(found["gaps"], period)
    _incidents(found["incidents"])


def _canary(canary: Json | None) -> None:
    what = "The canary, a trace with fake personal data that tests storage and redaction,"
    if canary is None:
        st.info(f"{what} has not run yet.")
    elif canary["outcome"] != "PASSED":
        st.error(f"{what} failed {formats.ago(canary['sentAt'])}. {plain(canary['detail'])}")
    elif formats.seconds_since(canary["sentAt"]) > CANARY_SILENCE_SECONDS:
        st.warning(f"{what} last ran {formats.ago(canary['sentAt'])}. Is Dagster running?")
    else:
        st.success(f"{what} passed {formats.ago(canary['sentAt'])}.")


@st.fragment(run_every=EVERY_SECONDS)
def _live() -> None:
    live = figures.live(LIVE_MINUTES)
    st.subheader(f"Live: requests in the last {LIVE_MINUTES} minutes", anchor=False)
    if live["apps"]:
        st.vega_lite_chart(charts.live_traffic(live), width="stretch")
        live_table(live)
    elif figures.has_history(live["modelledUntil"]):
        st.text("No traffic.")
    else:
        notices.how_to_send()
    st.caption(f"Totals and trace lists come from the models. {notices.freshness(live['modelledUntil'])}")


def _gaps(gaps: list[Json], period: Period) -> None:
    st.subheader("Refusals and drops", anchor=False)
    if not gaps:
        st.text(f"Nothing was refused or dropped from {period}, so a dip in the figures means less traffic was sent.")
        return
    st.vega_lite_chart(charts.gap_trend(gaps, period, {key: name for key, (name, _) in GAPS.items()}), width="stretch")
    by_reason = defaultdict(list)
    for gap in gaps:
        by_reason[gap["reason"]].append(gap)
    rows = [
        {
            "Reason": GAPS[reason][0],
            "What it counts": GAPS[reason][1],
            "Count": formats.count(sum(gap["count"] for gap in own)),
            "Apps": ", ".join(sorted({gap["app"] for gap in own if gap["app"]})),
            "First (UTC)": formats.moment(own[0]["minute"]),
            "Last (UTC)": formats.moment(own[-1]["minute"]),
        }
        for reason, own in by_reason.items()
    ]
    tables.table("Refusals and drops", rows, prose=["What it counts"])


def _incidents(incidents: list[Json]) -> None:
    st.subheader("Alerts", anchor=False)
    rows = [
        {
            "Opened (UTC)": formats.moment(each["openedAt"]),
            "Alert": tables.Cell(each["title"], note=each["detail"]),
            "Resolved (UTC)": formats.moment(ended)
            if (ended := each["resolvedAt"])
            else tables.Cell("Open", tone="bad"),
        }
        for each in incidents
    ]
    if rows:
        tables.table("Alerts", rows, prose=["Alert"])
    else:
        st.text("No alert has been raised.")
