"""The tree of a trace's spans, each with a bar for its time. Only one page of it is drawn."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import Any

import streamlit as st

from spanloom_dashboard import colours, formats, url
from spanloom_dashboard.span_tree import Branch
from spanloom_dashboard.text import plain

PAGE_SIZE = 50
ROWS_WITHOUT_SCROLLING = 18
DEEPEST_INDENT = 8


def timeline(trace_id: str, tree: list[Branch], chosen: Branch) -> None:
    shown = _page(trace_id, tree, chosen) if len(tree) > PAGE_SIZE else tree
    if not shown:
        st.caption("No span matches.")
        return
    began_ms = min(branch.start_ms for branch in shown)
    whole_ms = _ended_ms(shown, is_whole=len(shown) == len(tree)) - began_ms or 1
    rules = (_rule(row, branch, began_ms, whole_ms, branch is chosen) for row, branch in enumerate(shown))
    st.html(f"<style>{''.join(rules)}</style>")
    with st.container(key="timeline", gap=None, height=560 if len(shown) > ROWS_WITHOUT_SCROLLING else "content"):
        for row, branch in enumerate(shown):
            label = ("✕ " if branch.span["failed"] else "") + (plain(branch.span["name"]) or "unnamed")
            choice = {"span": branch.span["id"]}
            st.button(label, key=f"span_{row}", type="tertiary", width="stretch", on_click=url.put, kwargs=choice)


def _ended_ms(shown: list[Branch], is_whole: bool) -> float:
    """On one page of many, a parent that runs on past it is cut off, so that the others' bars can be seen."""
    leaves = [branch for branch, following in pairwise(shown) if following.depth <= branch.depth] + shown[-1:]
    return max(branch.start_ms + branch.length_ms for branch in (shown if is_whole else leaves))


def _page(trace_id: str, tree: list[Branch], chosen: Branch) -> list[Branch]:
    in_all: dict[str, Any] = {"on_change": url.put, "kwargs": {"spans": "all"}}  # not only in the earliest spans
    with st.container(horizontal=True, vertical_alignment="center"):
        typed = st.text_input("Find a span", placeholder="Find a span by name", label_visibility="collapsed", **in_all)
        only_failed = st.checkbox("Failed", **in_all)
    name = (typed or "").casefold()
    found = [
        branch
        for branch in tree
        if name in branch.span["name"].casefold() and (branch.span["failed"] or not only_failed)
    ]
    if len(found) <= PAGE_SIZE:
        return found
    key = f"span_page_{trace_id}_{len(found)}"
    if key not in st.session_state:
        st.session_state[key] = next((row for row, branch in enumerate(found) if branch is chosen), 0) // PAGE_SIZE + 1
    number = st.pagination(math.ceil(len(found) / PAGE_SIZE), key=key)
    return found[(number - 1) * PAGE_SIZE : number * PAGE_SIZE]


def _rule(row: int, branch: Branch, began_ms: float, whole_ms: float, is_chosen: bool) -> str:
    """For style.css. It holds only numbers and our own colours."""
    start = min((branch.start_ms - began_ms) / whole_ms, 1)
    values = {
        "depth": min(branch.depth, DEEPEST_INDENT),
        "start": f"{start:.4f}",
        "width": f"{min(branch.length_ms / whole_ms, 1 - start):.4f}",
        "colour": colours.BAD if branch.span["failed"] else colours.BY_KIND[branch.span["kind"]],
        "time": f'"{formats.duration(branch.length_ms)}"',
        "chosen": f"{colours.ACCENT}30" if is_chosen else "none",
    }
    return f".st-key-span_{row} {{ {' '.join(f'--{name}: {value};' for name, value in values.items())} }}"
