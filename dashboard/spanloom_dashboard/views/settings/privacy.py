"""Capture, retention, quota and redaction."""

from __future__ import annotations

from typing import Any

import streamlit as st

from spanloom_dashboard import data
from spanloom_dashboard.notices import done, show_done

SETTINGS = """query($project: String) { projectSettings(project: $project) {
    metadataOnly metadataOnlyApps textRetentionDays spanRetentionDays goldRetentionDays spansPerSecond
    redaction { entities allow nlpEngine patterns { entity regex } } } }"""
UPDATE = """mutation($changes: ProjectSettingsInput!, $project: String) {
    updateProjectSettings(changes: $changes, project: $project) { metadataOnly } }"""
MOST_DAYS = 36_500


def section() -> None:
    saved = data.load(SETTINGS, fresh=True)["projectSettings"]
    with st.form(f"privacy_{data.project()}"):
        edited = _capture(saved) | _limits(saved) | {"redaction": _redaction(saved["redaction"])}
        show_done()
        if st.form_submit_button("Save", type="primary"):
            changes = {name: value for name, value in edited.items() if value != saved[name]}
            with st.spinner("Checking and saving"):
                was_saved = data.change(UPDATE, changes=changes)
            if was_saved:
                done("Saved. Capture and redaction apply to spans that arrive from now on.")


def _capture(saved: dict[str, Any]) -> dict[str, Any]:
    st.subheader("Capture", anchor=False)
    apps = saved["metadataOnlyApps"]
    return {
        "metadataOnly": st.checkbox("Metadata only: drop all text on arrival", saved["metadataOnly"]),
        "metadataOnlyApps": st.multiselect(
            "Apps whose text is dropped", apps, apps, accept_new_options=True, placeholder="Type a service.name"
        ),
    }


def _limits(saved: dict[str, Any]) -> dict[str, Any]:
    st.subheader("Retention and quota", anchor=False)
    text, spans, gold, quota = st.columns(4)
    return {
        "textRetentionDays": text.number_input("Days of text", 1, MOST_DAYS, saved["textRetentionDays"]),
        "spanRetentionDays": spans.number_input("Days of span metadata", 1, MOST_DAYS, saved["spanRetentionDays"]),
        "goldRetentionDays": _number(
            gold.text_input("Days of totals", saved["goldRetentionDays"], placeholder="For ever")
        ),
        "spansPerSecond": _number(
            quota.text_input(
                "Spans a second",
                saved["spansPerSecond"],
                placeholder="The platform's default",
                disabled=not data.visitor().is_platform_admin,
            )
        ),
    }


def _redaction(saved: dict[str, Any]) -> dict[str, Any]:
    st.subheader("Redaction", anchor=False)
    left, right = st.columns(2)
    written = "\n".join(f"{each['entity']}={each['regex']}" for each in saved["patterns"])
    patterns = left.text_area("Own patterns, one a line", written, placeholder=r"EMPLOYEE_ID=E\d{6}")
    allow = right.text_area("Values that stay readable, one a line", "\n".join(saved["allow"]))
    listed = ", ".join(saved["entities"] or ())
    entities = left.text_input("Redact only these types", listed, placeholder="Every type; or EMAIL_ADDRESS, PERSON")
    engine = right.text_input("Extra NLP engine", saved["nlpEngine"] or "", placeholder="An installed spaCy pipeline")
    pairs = [line.partition("=") for line in _lines(patterns)]
    return {
        "entities": saved["entities"] if entities == listed else entities.replace(",", " ").upper().split() or None,
        "patterns": saved["patterns"]
        if patterns == written
        else [{"entity": entity.strip(), "regex": regex.strip()} for entity, _, regex in pairs],
        "allow": _lines(allow),
        "nlpEngine": engine.strip() or None,
    }


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def _number(text: str | None) -> int | str | None:
    """An optional number. Streamlit's own input cannot be emptied once it has had a value; the API names a bad one."""
    text = (text or "").strip()
    return int(text) if text.isdecimal() else text or None
