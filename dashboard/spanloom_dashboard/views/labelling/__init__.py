"""Labelling: the queues, or the one that the URL names."""

from __future__ import annotations

import streamlit as st

from spanloom_dashboard import formats, layout, tables, url
from spanloom_dashboard.loaders import queues
from spanloom_dashboard.loaders.queues import Json
from spanloom_dashboard.views.labelling import forms
from spanloom_dashboard.views.labelling.queue import open_queue

SNIPPET = '''
import spanloom

spanloom.Client().query("""mutation { createAnnotationQueue(
    name: "Helpfulness", question: "Does the answer help?", choices: [{label: "yes"}, {label: "no"}]
) { id } }""")
'''


def page() -> None:
    if queue_id := url.get("queue"):
        open_queue(queue_id)
        return
    buttons = layout.title("Labelling")
    found, judges = queues.page(url.get("after"))
    if layout.may_work():
        if judges and buttons.button("Calibrate a judge"):
            forms.draw_for_judge(judges)
        if buttons.button("New queue", type="primary"):
            forms.new_queue()
    if found["nodes"]:
        st.caption("Two people label each trace, and neither sees the other's label or the judge's until it closes.")
        tables.table("Queues", list(map(_row, found["nodes"])), words=["Judge", "State"], prose=["Question"])
        layout.pager(found["pageInfo"])
    else:
        layout.first_steps(
            "No queues yet",
            "A queue hands traces to two people, one at a time, and reports how well they agree with each other and "
            "with a judge. A developer makes one with **New queue**, or in code, and can add to it from any trace.",
            SNIPPET,
        )


def _row(queue: Json) -> tables.Row:
    progress, is_open = queue["progress"], queue["closedAt"] is None
    mine = {"Left for you": formats.count(progress["leftForMe"]) if is_open else None}
    return {
        "Queue": tables.Cell(queue["name"], url.to("labelling", queue=queue["id"])),
        "Question": queue["question"],
        "Judge": queue["judge"],
        "State": tables.Cell("Open", tone="good") if is_open else tables.Cell("Closed", tone="faint"),
        "Traces": formats.count(progress["traces"]),
        "One label": formats.count(progress["labelledOnce"]),
        "Both labels": formats.count(progress["labelledTwice"]),
        **(mine if layout.may_work() else {}),
        "Made (UTC)": formats.moment(queue["createdAt"]),
    }
