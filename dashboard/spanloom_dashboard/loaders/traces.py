"""Traces and their text. Text is never cached: each reading is audited, and an erasure holds at once."""

from __future__ import annotations

from typing import Any

from spanloom_dashboard import data

Json = dict[str, Any]
PAGE_SIZE = 25
FIRST_SPANS, SPANS_AT_ONCE = 1_000, 10_000
SUMMARY = """id name app startTime latencyMs spanCount failed hasError hasRoot feedback
    usage { llmCalls unpricedCalls inputTokens outputTokens costUsd }"""
LIST = f"""query($project: String, $where: TraceFilter, $first: Int!, $after: String) {{
    traces(where: $where, first: $first, after: $after, project: $project) {{
        nodes {{ {SUMMARY} inputPreview outputPreview }} pageInfo {{ hasNextPage endCursor }} }} }}"""
TRACE = f"""query($project: String, $id: ID!, $first: Int!, $after: String) {{
    trace(id: $id, project: $project) {{
    {SUMMARY} isComplete environment promptVersion conversationId team customer tags
    spans(first: $first, after: $after) {{
        nodes {{ id parentId name kind startTime endTime failed }} pageInfo {{ hasNextPage endCursor }} }} }} }}"""
SPAN = """query($project: String, $id: ID!, $span: ID!) { trace(id: $id, project: $project) { span(id: $span) {
    id name kind app scope failed errorType provider model serviceTier finishReason promptName promptVersion toolName
    isCounted inputTokens outputTokens cacheReadTokens cacheWriteTokens reasoningTokens costUsd unpricedReason pricedAs
    textState input output documents attributes events links resource statusMessage } } }"""


def page(where: Json, after: str | None = None, size: int = PAGE_SIZE) -> Json:
    found: Json = data.load(LIST, fresh=True, where=where, first=size, after=after)["traces"]
    return found


def trace(trace_id: str, whole: bool) -> Json | None:
    """With the outline of its earliest spans or, if `whole`, of all, and none of their text."""
    asked: Json = {"id": trace_id, "first": SPANS_AT_ONCE if whole else FIRST_SPANS}
    found = data.load(TRACE, **asked)["trace"] or data.load(TRACE, fresh=True, **asked)["trace"]
    if found is None:
        return None
    latest = found["spans"]
    spans = list(latest["nodes"])
    while whole and latest["pageInfo"]["hasNextPage"]:
        latest = data.load(TRACE, **asked, after=latest["pageInfo"]["endCursor"])["trace"]["spans"]
        spans += latest["nodes"]
    return {**found, "spans": spans}


def span(trace_id: str, span_id: str) -> Json | None:
    found = data.load(SPAN, fresh=True, id=trace_id, span=span_id)["trace"]
    return found["span"] if found else None
