"""What several pages have to say."""

from __future__ import annotations

import streamlit as st

from spanloom_dashboard import data, formats, tables, url

DEMO = "demo"


def label_demo() -> None:
    if data.project() == DEMO:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.badge("Synthetic data: the demo's apps, people and conversations are made up", color="orange")
            if "default" in data.visitor().roles:
                tables.link("Go to your own apps", url.to("cost", project="default"))


def freshness(modelled_until: str | None) -> str:
    if modelled_until is None:
        return "The models have not run yet, so only live figures are known."
    return f"Includes spans received until {formats.moment(modelled_until)} UTC ({formats.ago(modelled_until)})."


def how_to_send() -> None:
    with st.container(border=True):
        st.subheader("No spans yet", anchor=False)
        st.write("Point any app that uses OpenTelemetry at this project. Its calls show up within seconds.")
        st.code(
            f"export OTEL_EXPORTER_OTLP_ENDPOINT={st.session_state['api_url']}\n"
            "export OTEL_EXPORTER_OTLP_HEADERS=authorization=Bearer%20YOUR_INGEST_KEY",
            language="bash",
        )
        st.caption("`spanloom up` prints both lines for the project `default`. Each project has keys of its own.")
        if data.role() == "ADMIN":
            tables.link("Create an ingest key", url.to("settings", section="Keys"))


def done(message: str) -> None:
    """Draw the page again with the change in it."""
    st.session_state["done"] = message
    st.rerun()


def show_done() -> None:
    if message := st.session_state.pop("done", None):
        st.success(message)
