"""The list of traces, a page at a time."""

from __future__ import annotations

import streamlit as st

from spanloom_dashboard import data, formats, heading, notices, tables, url
from spanloom_dashboard.loaders import figures, traces
from spanloom_dashboard.loaders.traces import Json
from spanloom_dashboard.views import cells
from spanloom_dashboard.views.traces import filters

PREVIEW_LENGTH = 110
THUMBS = {"UP": "thumbs up", "DOWN": "thumbs down"}


def trace_list() -> None:
    period = heading.title_and_period("Traces")
    as_of = figures.modelled_until()
    where = filters.ask(figures.names(period, as_of))
    found = traces.page(where | {"start": period.start, "end": period.end}, url.get("after"))
    if found["nodes"]:
        trace_table("Traces", found["nodes"])
        _pager(found["pageInfo"])
    elif where or url.get("after"):
        st.info("No trace in this period matches. One that has only just arrived is listed after the next model run.")
        st.button("Clear filters", on_click=filters.clear)
    elif figures.has_history(as_of):
        st.info("No traces in this period. Choose a longer one.")
    elif figures.live(minutes=15)["apps"]:
        st.info("Spans are arriving. Their traces are listed after the next model run, and open by id at once.")
    else:
        notices.how_to_send()
    st.caption(notices.freshness(as_of))


def trace_table(name: str, listed: list[Json], current: str | None = None) -> None:
    may_read = data.role() != "VIEWER"
    kept = filters.in_url()
    rows = [
        {
            "Started (UTC)": tables.Cell(formats.moment(trace["startTime"]), note="this turn")
            if trace["id"] == current
            else tables.Cell(formats.moment(trace["startTime"]), url.to("traces", **kept, trace=trace["id"])),
            "App": trace["app"],
            **(_previews(trace) if may_read else {"Name": trace["name"]}),
            "Outcome": outcome(trace),
            "Latency": formats.duration(trace["latencyMs"]),
            "Cost": cells.cost(trace["usage"]),
        }
        for trace in listed
    ]
    tables.table(name, rows, words=["App", "Name", "Outcome"], prose=["Input", "Output"])
    if not may_read:
        st.caption("Text is hidden from viewers.")


def outcome(trace: Json) -> tables.Cell:
    marks = {
        "failed": trace["failed"],
        "a span failed": trace["hasError"] and not trace["failed"],
        "incomplete": not trace["hasRoot"],
        THUMBS.get(trace["feedback"], ""): trace["feedback"],
    }
    text = ", ".join(mark for mark, holds in marks.items() if holds).capitalize() or "OK"
    return tables.Cell(text, tone="bad" if trace["failed"] or trace["feedback"] == "DOWN" else "")


def _previews(trace: Json) -> dict[str, tables.Cell | str | None]:
    return {
        "Input": _start(trace["inputPreview"]) or tables.Cell(trace["name"], note="no preview", tone="faint"),
        "Output": _start(trace["outputPreview"]),
    }


def _start(preview: str | None) -> str:
    line = " ".join((preview or "").split())
    return line if len(line) <= PREVIEW_LENGTH else line[:PREVIEW_LENGTH].rstrip() + "…"


def _pager(page: Json) -> None:
    after = url.get("after")
    came_from = st.session_state.setdefault("trace_pages", {})  # by cursor, the cursor of the page before
    came_from[page["endCursor"]] = after
    with st.container(horizontal=True):
        back = "Newer" if after in came_from or after is None else "Newest"
        st.button(back, disabled=after is None, on_click=url.put, kwargs={"after": came_from.get(after)})
        st.button("Older", disabled=not page["hasNextPage"], on_click=url.put, kwargs={"after": page["endCursor"]})
