"""The parts that pages of lists and their entries share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from spanloom_dashboard import data, notices, url
from spanloom_dashboard.text import plain


def may_work() -> bool:
    """Whether the visitor's role reads text, and changes prompts, datasets and labels."""
    return data.role() != "VIEWER"


def back(label: str, *parameters: str) -> None:
    """Leaves an entry, by taking its parameters out of the URL."""
    st.button(f"← {label}", type="tertiary", key="back", on_click=url.put, kwargs=dict.fromkeys(parameters))


def title(text: str) -> DeltaGenerator:
    """Returns the place beside it, for buttons. Below it stands what the last of them did."""
    row = st.container(horizontal=True, vertical_alignment="center", key="heading")
    row.title(plain(text), anchor=False)
    notices.show_done()
    return row


def first_steps(heading: str, advice: str, snippet: str) -> None:
    with st.container(border=True):
        st.subheader(heading, anchor=False)
        st.write(advice)
        st.code(snippet.strip(), "python")
        st.caption(
            "It works as it is in the folder where `spanloom up` runs, for the project `default`. Elsewhere, set "
            f"`SPANLOOM_URL={st.session_state['api_url']}` and `SPANLOOM_KEY` to a developer's key of this project."
        )


def version_chooser(label: str, name: str, latest: int, default: int) -> int:
    numbers = [str(number) for number in range(latest, 0, -1)]
    return int(st.selectbox(label, numbers, width=130, **url.mirrored(name, str(default), numbers)))


def pager(page: Mapping[str, Any], before: str = "Newer", further: str = "Older") -> None:
    """For a connection's `pageInfo`. The cursor is the URL's `after`."""
    after = url.get("after")
    if after is None and not page["hasNextPage"]:
        return
    came_from = st.session_state.setdefault("pages", {})  # by cursor, the cursor of the page before
    came_from[page["endCursor"]] = after
    with st.container(horizontal=True):
        label = before if after in came_from or after is None else "First page"
        st.button(label, disabled=after is None, on_click=url.put, kwargs={"after": came_from.get(after)})
        st.button(further, disabled=not page["hasNextPage"], on_click=url.put, kwargs={"after": page["endCursor"]})
