"""Settings: projects, access, prices, privacy, judges, budgets and alerts."""

from __future__ import annotations

import streamlit as st

from spanloom_dashboard import data, url
from spanloom_dashboard.views import prices
from spanloom_dashboard.views.settings import alerts, audit, budgets, judges, keys, members, privacy, projects, sampling

SECTIONS = {
    "Projects": projects.section,
    "Keys": keys.section,
    "Members": members.section,
    "Prices": prices.section,
    "Privacy": privacy.section,
    "Judges": judges.section,
    "Sampling": sampling.section,
    "Budgets": budgets.section,
    "Alerts": alerts.section,
    "Audit log": audit.section,
}


def page() -> None:
    st.title("Settings", anchor=False)
    if data.role() != "ADMIN":
        projects.section()
        st.info("The other settings are for this project's admins.")
        return
    SECTIONS[url.segments("Section", "section", {name: name for name in SECTIONS})]()
