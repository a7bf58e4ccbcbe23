"""The filters of the trace list."""

from __future__ import annotations

import math
from typing import Any

import streamlit as st

from spanloom_dashboard import data, url

# By parameter: its label, and its field in the API's filter.
TYPED = {
    "prompt": ("Prompt version", "promptVersion"),
    "team": ("Team", "team"),
    "customer": ("Customer", "customer"),
    "environment": ("Environment", "environment"),
    "conversation": ("Conversation", "conversationId"),
    "tag": ("Tag", "tag"),
}
# By parameter and value: its label, and what it asks of the API.
CHOSEN: dict[str, dict[str, tuple[str, dict[str, Any]]]] = {
    "outcome": {
        "failed": ("Failed", {"failed": True}),
        "error": ("Any span failed", {"hasError": True}),
        "ok": ("Succeeded", {"failed": False}),
    },
    "feedback": {"down": ("Thumbs down", {"feedback": "DOWN"}), "up": ("Thumbs up", {"feedback": "UP"})},
}
PARAMETERS = ("search", "app", "model", *CHOSEN, *TYPED, "slower")


def ask(known: dict[str, set[str]]) -> dict[str, Any]:
    """Draws the filters, and returns them as the API takes them."""
    search, by_id = st.columns([3, 2])
    may_search = data.role() != "VIEWER"
    words = search.text_input(
        "Search",
        placeholder="Words in questions and answers" if may_search else "Your role may not search text",
        disabled=not (may_search or url.get("search")),  # one that came in a link can be cleared
        **url.mirrored("search", ""),
    )
    by_id.text_input("Open by id", placeholder="A trace id", **url.mirrored("trace", ""))
    where: dict[str, Any] = {"search": words}
    columns = iter(st.columns(len(known) + len(CHOSEN)))
    for name, values in known.items():
        options = sorted(values | {asked} if (asked := url.get(name)) else values)
        where[name] = next(columns).selectbox(name.capitalize(), options, None, placeholder="Any", **url.mirrored(name))
    for name, choices in CHOSEN.items():
        with next(columns):
            where |= _choose(name, choices)
    where |= _more()
    return {field: "" if value == url.NOT_SET else value for field, value in where.items() if value not in (None, "")}


def in_url() -> dict[str, str | None]:
    return {name: url.get(name) for name in (*PARAMETERS, "after")}


def clear() -> None:
    url.put(**dict.fromkeys(in_url()))


def _choose(name: str, choices: dict[str, tuple[str, dict[str, Any]]]) -> dict[str, Any]:
    tied = url.mirrored(name, among=choices)
    chosen = st.selectbox(name.capitalize(), list(choices), None, lambda c: choices[c][0], placeholder="Any", **tied)
    return choices[chosen][1] if chosen else {}


def _more() -> dict[str, Any]:
    with st.expander("More filters", expanded=any(map(url.get, (*TYPED, "slower")))):
        *columns, last = st.columns(len(TYPED) + 1)
        where: dict[str, Any] = {
            field: (column.text_input(label, **url.mirrored(name, "")) or "").strip()
            for column, (name, (label, field)) in zip(columns, TYPED.items(), strict=True)
        }
        seconds = last.text_input("Min. seconds", **url.mirrored("slower", ""))
    return where | {"minLatencyMs": _milliseconds(seconds) if seconds else None}


def _milliseconds(seconds: str) -> float:
    try:
        milliseconds = float(seconds) * 1000
    except ValueError:
        milliseconds = math.nan
    if not math.isfinite(milliseconds):
        st.error("Write the seconds as a number, such as 2.5.")
        st.stop()
    return milliseconds
