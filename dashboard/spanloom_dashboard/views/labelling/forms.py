"""Making, closing and deleting a queue."""

from __future__ import annotations

from typing import Any

import streamlit as st

from spanloom_dashboard import data, formats, notices, url
from spanloom_dashboard.loaders import queues
from spanloom_dashboard.loaders.queues import Json


@st.dialog("New queue")
def new_queue() -> None:
    with st.form("new_queue", border=False, enter_to_submit=False):
        name = st.text_input("Name", placeholder="Helpfulness")
        question = st.text_input("Question", placeholder="Does the answer help the customer?")
        lines = st.text_area("Labels, one to a line. After a colon, say when to give it", "yes\nno")
        size, app = _ask_draw(0, 50, 1_000)
        st.caption("With 0 it starts empty, and you add traces from their pages.")
        if st.form_submit_button("Make the queue", type="primary"):
            parts = (line.partition(":") for line in lines.splitlines() if line.strip())
            choices = [{"label": label, "meaning": meaning.strip()} for label, _, meaning in parts]
            _make(queues.CREATE, name=name, question=question, choices=choices, size=size, app=app)


@st.dialog("Calibrate a judge")
def draw_for_judge(judges: list[str]) -> None:
    st.write("Two people label a random sample by the judge's own rubric. The report says whether to trust the judge.")
    with st.form("draw_queue", border=False):
        judge = st.selectbox("Judge", judges)
        size, app = _ask_draw(200, 250, 300)
        if st.form_submit_button("Draw the queue", type="primary"):
            _make(queues.DRAW, judge=judge, size=size, app=app)


@st.dialog("Close this queue?")
def close(queue: Json) -> None:
    progress = queue["progress"]
    st.write(
        f"{formats.count(progress['labelledTwice'])} of {formats.counted(progress['traces'], 'trace')} have both "
        "labels. Closing makes the labels final and shows them, with the report. It cannot be opened again."
    )
    if st.button("Close for good", type="primary") and data.change(queues.CLOSE, id=queue["id"]):
        url.put(item=None)
        notices.done("The queue is closed.")


@st.dialog("Delete this queue?")
def delete(queue: Json) -> None:
    st.write("Its labels and comments go with it, and no longer count in a judge's calibration.")
    if st.button("Delete for good", type="primary") and data.change(queues.DELETE, id=queue["id"]):
        url.put(queue=None, after=None)
        notices.done("The queue is deleted.")


def _ask_draw(least: int, usual: int, most: int) -> tuple[int, str | None]:
    size, app = st.columns(2)
    return (
        size.number_input("Traces to draw at random", least, most, usual),
        app.text_input("From the app", placeholder="All apps").strip() or None,
    )


def _make(document: str, /, **variables: Any) -> None:
    if made := data.change(document, **variables):
        url.put(queue=made["queue"]["id"], after=None)
        st.rerun()
