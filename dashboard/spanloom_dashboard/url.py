"""The URL holds what a page shows, so that any view can be shared."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any
from urllib.parse import urlencode

import streamlit as st

from spanloom_dashboard import data

NOT_SET = "(not set)"  # stands for an empty team, customer, model or prompt version
PERIOD = ("period", "from", "to")


def get(name: str) -> str | None:
    return st.query_params.get(name) or None


def put(**values: str | None) -> None:
    for name, value in values.items():
        if value:
            st.query_params[name] = value
        else:
            st.query_params.pop(name, None)


def to(page: str, **values: str | None) -> str:
    """A link to a page, in the same project and period."""
    params = {"project": data.project()} | {name: get(name) for name in PERIOD} | values
    return f"/{page}?{urlencode({name: value for name, value in params.items() if value})}"


def mirrored(name: str, default: str | None = None, among: Collection[str] | None = None) -> dict[str, Any]:
    """The arguments that tie a widget to a parameter. A change leads back to a list's first page.

    Streamlit's own `bind` would forbid `put` on the parameter.
    """
    key = f"url_{name}"
    asked = get(name)
    st.session_state[key] = asked if asked and (among is None or asked in among) else default

    def follow() -> None:
        chosen = st.session_state[key]
        put(**{name: None if chosen == default else chosen, "after": None})

    return {"key": key, "on_change": follow}


def segments(label: str, name: str, choices: Mapping[str, str], default: str | None = None) -> str:
    """A row of choices, by value and label, that is tied to a parameter. By default the first is chosen."""
    default = default or next(iter(choices))
    tied = mirrored(name, default, choices)
    chosen = st.segmented_control(
        label, list(choices), format_func=choices.__getitem__, required=True, label_visibility="collapsed", **tied
    )
    return chosen or default
