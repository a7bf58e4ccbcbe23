"""Cost: what each app costs, and how that moved."""

from __future__ import annotations

import streamlit as st

from spanloom_dashboard import heading, notices
from spanloom_dashboard.loaders import figures, prices
from spanloom_dashboard.views.cost import sections
from spanloom_dashboard.views.live import EVERY_SECONDS, live_table
from spanloom_dashboard.views.prices.unpriced import unpriced_table

LIVE_MINUTES = 15


def page() -> None:
    period = heading.title_and_period("Cost")
    before = heading.period_before(period)
    as_of = figures.modelled_until()
    overview = figures.overview(period, before, as_of)
    if not overview["apps"]:
        with st.container(key="live"):
            _while_empty(as_of)
        return
    st.caption(f"{period}, against the same stretch from {before}, in UTC. {notices.freshness(as_of)}")
    sections.totals(overview)
    sections.apps(overview, period)
    with st.container(key="live"):
        _live()
    sections.versions(overview)
    sections.breakdown(period, before, as_of)
    if unpriced := prices.unpriced(period):
        unpriced_table(unpriced)
    sections.chargeback(period)


@st.fragment(run_every=EVERY_SECONDS)
def _live() -> None:
    _show_live(figures.live(LIVE_MINUTES))


@st.fragment(run_every=EVERY_SECONDS)
def _while_empty(as_of: str | None) -> None:
    """Watches for the first spans, and then for the model run that fills the page."""
    live = figures.live(LIVE_MINUTES)
    if live["modelledUntil"] != as_of:
        st.rerun()
    if figures.has_history(as_of):
        st.info(f"No spans in this period. Choose a longer one. {notices.freshness(as_of)}")
    elif live["apps"]:
        st.info("Spans are arriving. Totals and trends follow with the next model run.")
    else:
        notices.how_to_send()
        return
    _show_live(live)


def _show_live(live: figures.Json) -> None:
    st.subheader(f"Live: the last {LIVE_MINUTES} minutes", anchor=False)
    if live["apps"]:
        live_table(live)
    else:
        st.caption("No traffic. A new app shows up here within seconds of its first span.")
