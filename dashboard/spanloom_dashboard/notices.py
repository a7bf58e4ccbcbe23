"""What several pages have to say."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

from spanloom_dashboard import data, formats, tables, url
from spanloom_dashboard.periods import Period
from spanloom_dashboard.tables import Cell

DEMO = "demo"
STILL_COUNTED = ("TEXT_WITHHELD",)


def label_demo() -> None:
    if data.project() == DEMO:
        said: list[Cell | str] = [
            Cell("Synthetic data: the demo's apps, people and conversations are made up. ", tone="warn")
        ]
        if "default" in data.visitor().roles:
            said.append(Cell("Go to your own apps", url.to("overview", project="default")))
        tables.lines(said)


def gaps(found: Sequence[Mapping[str, Any]], app: str | None = None) -> None:
    """Says that the period's figures may be too low. Only the drops of an SDK are known by app."""
    if minutes := sorted(
        gap["minute"] for gap in found if gap["reason"] not in STILL_COUNTED and (not app or gap["app"] in (app, None))
    ):
        when = " to ".join(dict.fromkeys(formats.minute(each) for each in (minutes[0], minutes[-1])))
        said = f"This period has gaps: data was refused or dropped ({when} UTC), so figures may be too low. "
        tables.lines([Cell(said, tone="warn"), Cell("See the gaps", url.to("health"))])


def freshness(modelled_until: str | None) -> str:
    if modelled_until is None:
        return "The models have not run yet, so only live figures are known."
    return f"Includes spans received until {formats.minute(modelled_until)} UTC ({formats.ago(modelled_until)})."


def compared(period: Period, before: Period, modelled_until: str | None) -> str:
    return f"{period}, against the same stretch from {before}. {freshness(modelled_until)}"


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
