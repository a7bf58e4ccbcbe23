"""Traces: the list, or the one that the URL names."""

from __future__ import annotations

from spanloom_dashboard import url
from spanloom_dashboard.views.traces.listing import trace_list
from spanloom_dashboard.views.traces.trace import open_trace


def page() -> None:
    if trace_id := (url.get("trace") or "").strip():
        open_trace(trace_id)
    else:
        trace_list()
