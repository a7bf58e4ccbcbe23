"""One trace."""

from __future__ import annotations

import streamlit as st

from spanloom_dashboard import data, formats, tables, url
from spanloom_dashboard.loaders import traces
from spanloom_dashboard.loaders.traces import Json
from spanloom_dashboard.span_tree import Branch, span_tree
from spanloom_dashboard.text import plain
from spanloom_dashboard.views import cells
from spanloom_dashboard.views.traces.listing import outcome, trace_table
from spanloom_dashboard.views.traces.span import span_details
from spanloom_dashboard.views.traces.timeline import PAGE_SIZE, timeline

MAX_TURNS = 50


def open_trace(trace_id: str) -> None:
    with st.container(horizontal=True):
        st.button("Back to the list", on_click=url.put, kwargs={"trace": None, "span": None, "spans": None})
        st.button("Refresh", on_click=data.forget)
    trace = traces.trace(trace_id, whole=url.get("spans") == "all")
    if trace is None:
        st.warning(
            f"This project has no trace {plain(trace_id[:64])}. An id has 32 hex digits. The trace may be in another "
            "project, still on its way, or past the retention of spans."
        )
        return
    _summary(trace)
    tree = span_tree(trace["spans"])
    chosen = _chosen(tree)
    left, right = st.columns([2, 3], gap="medium")
    with left:
        st.subheader(formats.counted(trace["spanCount"], "span"), anchor=False)
        if len(tree) < trace["spanCount"]:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.caption(f"These are the earliest {formats.count(len(tree))}.")
                st.button("Load all", on_click=url.put, kwargs={"spans": "all"})
        timeline(trace["id"], tree, chosen)
    with right:
        if span := traces.span(trace["id"], chosen.span["id"]):
            span_details(span, chosen)
    if trace["conversationId"]:
        _conversation(trace)


def _summary(trace: Json) -> None:
    st.title(plain(trace["name"]) or "Trace", anchor=False)
    usage = trace["usage"]
    tables.facts(
        {
            "App": cells.traces_link(trace["app"], app=trace["app"]),
            "Started (UTC)": formats.moment(trace["startTime"]),
            "Outcome": outcome(trace),
            "Latency": formats.duration(trace["latencyMs"]),
            "Cost": cells.cost(usage),
            "Model calls": formats.count(usage["llmCalls"]),
            "Tokens": f"{formats.count(usage['inputTokens'])} in, {formats.count(usage['outputTokens'])} out",
            "Prompt version": trace["promptVersion"],
            "Environment": trace["environment"],
            "Team": trace["team"],
            "Customer": trace["customer"],
            "Tags": ", ".join(trace["tags"]),
            "Id": trace["id"],
        }
    )
    if not trace["hasRoot"]:
        st.warning("Incomplete: its root span has not arrived. The cost is that of all the spans that have.")
    elif not trace["isComplete"]:
        st.caption("It ended less than ten minutes ago, so more spans may arrive.")


def _chosen(tree: list[Branch]) -> Branch:
    """The one in the URL, or else the first page's last model call, whose messages hold most of the story."""
    asked = url.get("span")
    named = (branch for branch in tree if branch.span["id"] == asked)
    calls = (branch for branch in reversed(tree[:PAGE_SIZE]) if branch.span["kind"] == "LLM")
    return next(named, None) or next(calls, tree[0])


def _conversation(trace: Json) -> None:
    found = traces.page({"conversationId": trace["conversationId"]}, size=MAX_TURNS)
    if any(turn["id"] != trace["id"] for turn in found["nodes"]):
        st.subheader("Conversation", anchor=False)
        trace_table("Conversation", found["nodes"][::-1], current=trace["id"])
    if found["pageInfo"]["hasNextPage"]:
        tables.link(
            f"These are the last {MAX_TURNS} turns. List more", url.to("traces", conversation=trace["conversationId"])
        )
