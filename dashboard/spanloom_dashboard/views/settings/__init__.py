"""Settings: projects, keys, members, privacy and the audit log."""

from __future__ import annotations

import streamlit as st

from spanloom_dashboard import data
from spanloom_dashboard.views.settings import audit, keys, members, privacy, projects

SECTIONS = {
    "Projects": projects.section,
    "Keys": keys.section,
    "Members": members.section,
    "Privacy": privacy.section,
    "Audit log": audit.section,
}


def page() -> None:
    st.title("Settings")
    if data.role() != "ADMIN":
        projects.section()
        st.info("Keys, members, privacy and the audit log are for this project's admins.")
        return
    chosen = st.segmented_control(
        "Section",
        list(SECTIONS),
        default="Projects",
        required=True,
        key="section",
        bind="query-params",
        label_visibility="collapsed",
    )
    SECTIONS[chosen]()
