"""Adding traces to a dataset or to a queue."""

from __future__ import annotations

import streamlit as st

from spanloom_dashboard import formats, layout, notices, url
from spanloom_dashboard.loaders import datasets, queues
from spanloom_dashboard.views.datasets.forms import describe_change


def buttons(trace_ids: list[str]) -> None:
    if not layout.may_work():
        return
    these = f" these {len(trace_ids)}" if len(trace_ids) > 1 else ""
    if st.button(f"Add{these} to a dataset"):
        _to_dataset(trace_ids)
    if st.button(f"Add{these} to a queue"):
        _to_queue(trace_ids)


@st.dialog("Add to a dataset")
def _to_dataset(trace_ids: list[str]) -> None:
    with st.form("to_dataset", border=False, enter_to_submit=False):
        name = st.selectbox(
            "Dataset", datasets.names(), None, placeholder="Choose one, or type a new name", accept_new_options=True
        )
        is_right = st.checkbox("The app's answer is the expected one")
        expected = st.text_area("Or write the expected answer", placeholder="Optional") if len(trace_ids) == 1 else ""
        tags = st.multiselect("Tags", [], placeholder="Optional", accept_new_options=True)
        if not st.form_submit_button("Add", type="primary"):
            return
    if not name:
        st.error("Choose a dataset, or type a new name.")
    elif change := datasets.add_traces(name, trace_ids, tags, expected.strip() or None, is_right):
        notices.done(f"{describe_change(change)} [Open the dataset]({url.to('datasets', dataset=name)})")


@st.dialog("Add to a queue")
def _to_queue(trace_ids: list[str]) -> None:
    names = queues.open_names()
    if not names:
        st.info(f"No queue is open. [Make one]({url.to('labelling')}) first.")
        return
    chosen = st.selectbox("Queue", list(names), format_func=lambda id: f"{names[id]} (no. {id})")
    if st.button("Add", type="primary") and (result := queues.add_traces(chosen, trace_ids)):
        counts = {
            "added": result["added"],
            "there already": result["alreadyThere"],
            "left out, for lack of a model run or a stored answer": len(result["leftOut"]),
        }
        said = ", ".join(f"{formats.counted(number, 'trace')} {what}" for what, number in counts.items() if number)
        notices.done(f"{said}. [Open the queue]({url.to('labelling', queue=chosen)})")
