"""One span. Its text goes only to `st.text` and `st.code`, which never render or fetch anything."""

from __future__ import annotations

import json
from typing import Any

import streamlit as st

from spanloom_dashboard import formats, tables
from spanloom_dashboard.loaders.traces import Json
from spanloom_dashboard.span_tree import Branch
from spanloom_dashboard.text import plain
from spanloom_dashboard.views.prices.unpriced import REASONS

STATES = {
    "WITHHELD": "Withheld: some or all of this span's text could not be redacted, so it was not stored.",
    "EXPIRED": "Expired: the text has passed its retention, or was deleted. The figures stay.",
    "ERASED": "Erased: the text of this trace was removed on request. The figures stay.",
    "NOT_CAPTURED": "No text was captured: the app sent none, or only metadata is kept for it.",
    "HIDDEN": "Hidden: your role may see figures, but not text.",
}
AVATARS = {"user": "user", "assistant": "assistant", "tool": ":material/build:"}
LONG_TEXT = 3_000  # characters; more get a box that scrolls
LAST_MESSAGES = 30


def span_details(span: Json, branch: Branch) -> None:
    st.subheader(plain(span["name"]) or "Span", anchor=False)
    tables.facts(_facts(span, branch))
    if span["failed"]:
        st.error(plain(": ".join(filter(None, ("Failed", span["errorType"], (span["statusMessage"] or "")[:500])))))
    if span["textState"] in STATES:
        st.info(STATES[span["textState"]])
    if span["textState"] not in ("STORED", "WITHHELD"):
        return
    content, attributes, events = st.tabs(["Content", "Attributes", f"Events ({len(span['events'] or ())})"])
    with content:
        _content(span)
    with attributes:
        about = {"Span id": span["id"], "App": span["app"], "Recorded by": span["scope"], "Priced as": span["pricedAs"]}
        tables.facts(about)
        for name in ("attributes", "resource", "links", "statusMessage"):
            _value(name.replace("M", " m").capitalize(), span[name])
    with events:
        _value("Events and log records", span["events"])


def _facts(span: Json, branch: Branch) -> tables.Row:
    tokens = {
        "in": span["inputTokens"],
        "out": span["outputTokens"],
        "cache read": span["cacheReadTokens"],
        "cache write": span["cacheWriteTokens"],
        "reasoning": span["reasoningTokens"],
    }
    cost = None
    if span["isCounted"]:
        cost = tables.Cell(
            formats.dollars(span["costUsd"]), note=REASONS.get((span["unpricedReason"] or "").upper(), "")
        )
    elif span["kind"] in ("LLM", "EMBEDDING"):
        cost = tables.Cell("Counted on another span", tone="faint")
    return {
        "Kind": "Model call" if span["kind"] == "LLM" else span["kind"].capitalize(),
        "Took": formats.duration(branch.length_ms),
        "Model": span["model"] and tables.Cell(span["model"], note=span["provider"] or ""),
        "Cost": cost,
        "Tokens": ", ".join(f"{formats.count(number)} {kind}" for kind, number in tokens.items() if number),
        "Tier": span["serviceTier"],
        "Prompt": " ".join(filter(None, (span["promptName"], span["promptVersion"]))),
        "Tool": span["toolName"],
        "Finish": span["finishReason"],
    }


def _content(span: Json) -> None:
    if span["input"] is None and span["output"] is None and not span["documents"]:
        st.caption("This span has no input or output. Most libraries record messages only when asked to.")
    for side in ("input", "output"):
        if _is_chat(span[side]):
            _chat(span[side], side)
        else:
            _value(side.capitalize(), span[side])
    for number, document in enumerate(span["documents"] or (), 1):
        with st.container(border=True):
            known = {name.capitalize(): str(document[name]) for name in ("id", "score") if name in document}
            tables.facts({"Document": str(number), **known})
            _text(document.get("content"))
            _value("Metadata", document.get("metadata"))


def _is_chat(value: Any) -> bool:
    """On other spans than model calls, a value may only look like messages."""
    return bool(value) and isinstance(value, list) and all(_is_message(each) for each in value)


def _is_message(value: Any) -> bool:
    known = {"role", "content", "name", "reasoning", "tool_call_id", "tool_calls"}
    if not (isinstance(value, dict) and isinstance(value.get("role"), str) and value.keys() <= known):
        return False
    calls = value.get("tool_calls") or []
    return isinstance(calls, list) and all(isinstance(call, dict) for call in calls)


def _chat(messages: list[Json], side: str) -> None:
    earlier = len(messages) - LAST_MESSAGES
    if earlier > 0 and not st.toggle(f"Show {formats.counted(earlier, 'earlier message')}", key=f"earlier_{side}"):
        messages = messages[earlier:]
    for message in messages:
        role = message["role"]
        with st.chat_message("user" if role == "user" else "assistant", avatar=AVATARS.get(role, ":material/tune:")):
            about = (role.capitalize(), message.get("name"), "output" if side == "output" else None)
            st.caption(plain(" · ".join(str(part) for part in about if part)))
            if message.get("reasoning"):
                with st.expander("Reasoning"):
                    _text(message["reasoning"])
            _text(message.get("content"))
            for call in message.get("tool_calls") or ():
                _value(f"Calls {call.get('name') or 'a tool'}", call.get("arguments") or "{}")


def _text(value: Any) -> None:
    if not isinstance(value, str):
        _value("Content", value)
    elif len(value) > LONG_TEXT:
        st.container(height=400, border=False).text(value)
    elif value:
        st.text(value)


def _value(label: str, value: Any) -> None:
    if value in (None, "", [], {}):
        return
    is_text = isinstance(value, str)
    written = value if is_text else json.dumps(value, indent=2, ensure_ascii=False)
    is_long = len(written) > LONG_TEXT  # colouring a long one would stall the browser
    st.caption(plain(label))
    st.code(written, None if is_text or is_long else "json", wrap_lines=True, height=400 if is_long else "content")
