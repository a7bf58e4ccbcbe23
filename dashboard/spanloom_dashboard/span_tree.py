"""A trace's spans in the order of their tree."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any


@dataclass(frozen=True)
class Branch:
    span: Mapping[str, Any]
    depth: int
    start_ms: float  # since the trace began
    length_ms: float


def span_tree(spans: Sequence[Mapping[str, Any]]) -> list[Branch]:
    """Every span once, each after its parent. One whose parent is missing, or is its own descendant, is at the top."""
    children = defaultdict(list)
    for span in spans:
        children[span["parentId"]].append(span)
    ids = {span["id"] for span in spans}
    tops = [span for span in spans if span["parentId"] not in ids]
    began = min(datetime.fromisoformat(span["startTime"]) for span in spans)
    placed: dict[str, Branch] = {}
    waiting = [(span, 0) for span in reversed([*tops, *spans])]
    while waiting:
        span, depth = waiting.pop()
        if span["id"] not in placed:
            start, end = datetime.fromisoformat(span["startTime"]), datetime.fromisoformat(span["endTime"])
            offset, length = (start - began).total_seconds(), max((end - start).total_seconds(), 0)
            placed[span["id"]] = Branch(span, depth, offset * 1000, length * 1000)
            waiting += [(child, depth + 1) for child in reversed(children[span["id"]])]
    return list(placed.values())
