"""Saving a version, and moving a label."""

from __future__ import annotations

import json
from typing import Any

import streamlit as st

from spanloom_dashboard import content, data, notices, url
from spanloom_dashboard.loaders import prompts
from spanloom_dashboard.loaders.prompts import Json
from spanloom_dashboard.text import plain

PRODUCTION = "production"
TAKES_EFFECT = "Apps that fetch by this label follow within about a minute."
FIRST_MESSAGES = [{"role": "system", "content": ""}, {"role": "user", "content": "{{question}}"}]


@st.dialog("New prompt", width="medium")
def new_prompt() -> None:
    name = st.text_input("Name", placeholder="support").strip()
    is_chat = st.segmented_control("Kind", ["Text", "Chat"], default="Text", required=True) == "Chat"
    _edit(name, FIRST_MESSAGES if is_chat else "", {})


@st.dialog("New version", width="medium")
def new_version(prompt: Json) -> None:
    st.caption(f"It starts from version {prompt['version']}. Write a variable as `{{{{name}}}}`.")
    _edit(prompt["name"], prompt["template"], prompt["settings"])


@st.dialog("Move a label")
def move_label(name: str, labels: dict[str, int], shown: int, latest: int) -> None:
    with st.form("move_label", border=False, enter_to_submit=False):
        known = list(dict.fromkeys([PRODUCTION, *labels, "staging"]))
        label = st.selectbox("Label", known, accept_new_options=True)
        version = st.selectbox("To version", range(latest, 0, -1), latest - shown)
        st.caption(TAKES_EFFECT)
        if st.form_submit_button("Move", type="primary"):
            _report(data.change(prompts.SET_LABEL, name=name, label=label, version=version))


@st.dialog("Roll back")
def roll_back(name: str, labels: dict[str, int]) -> None:
    ordered = sorted(labels, key=lambda label: label != PRODUCTION)
    label = st.selectbox("Label", ordered, format_func=lambda each: f"{each}, now on version {labels[each]}")
    st.caption(f"It goes back to where it was before its last move. {TAKES_EFFECT}")
    if st.button("Take back the last move", type="primary"):
        _report(data.change(prompts.ROLL_BACK, name=name, label=label))


def _edit(name: str, template: str | list[Json], settings: Json) -> None:
    as_json = not isinstance(template, str) and st.toggle("Edit as JSON, to add or remove messages")
    with st.form("edit_prompt", border=False, enter_to_submit=False):
        edited: Any
        if isinstance(template, str) or as_json:
            edited = st.text_area("Messages" if as_json else "Text", content.written(template), height=260)
        else:
            edited = [_edit_message(number, message) for number, message in enumerate(template)]
        written_settings = st.text_input("Model settings, as JSON", content.written(settings, indent=None))
        note = st.text_input("What changed, and why")
        labels = [PRODUCTION] if st.checkbox(f"Put `{PRODUCTION}` on it at once") else []
        if not st.form_submit_button("Save", type="primary"):
            return
    try:
        asked = {
            "template": json.loads(edited) if as_json else edited,
            "settings": json.loads(written_settings or "{}"),
        }
    except json.JSONDecodeError as error:
        field = "messages" if error.doc == edited else "settings"
        st.error(f"The {field} are not JSON. {plain(str(error))}.")
        return
    if saved := data.change(prompts.SAVE, name=name, **asked, labels=labels, note=note):
        number = saved["savePrompt"]["version"]
        url.put(name=name, version=str(number), against=None, after=None)
        notices.done(f"This content is version {number}.")


def _edit_message(number: int, message: Json) -> Json:
    """Placeholders, and messages that are more than text, stay as they are."""
    if not isinstance(message.get("content"), str):
        st.caption(plain(content.excerpt(message)))
        return message
    label = plain(message["role"].capitalize())
    return message | {"content": st.text_area(label, message["content"], height="content", key=f"message_{number}")}


def _report(changed: Json | None) -> None:
    if changed:
        label, version = plain(changed["moved"]["label"]), changed["moved"]["version"]
        notices.done(f"The label {label} is now on version {version}.")
