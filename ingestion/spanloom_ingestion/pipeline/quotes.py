"""Finds retrieved documents and tool results in the prompt that quotes them, so that each is redacted once."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from spanloom_core.text.outline import SHORTEST_PART, Pieces

MOST_SOURCES = 32  # of a trace's latest documents and results, so that the search stays linear
SHORTEST_QUOTING = 2 * SHORTEST_PART


def split_messages(messages: Any, sources: Sequence[str]) -> Any:
    """A copy in which the content of each message that quotes a source is in pieces."""
    if type(messages) is not list:
        return messages
    sources = sources[-MOST_SOURCES:]
    return [
        message | {"content": _split(content, sources)}
        if type(message) is dict and type(content := message.get("content")) is str and len(content) >= SHORTEST_QUOTING
        else message
        for message in messages
    ]


def _split(text: str, sources: Sequence[str]) -> str | Pieces:
    """Only quotes that fill whole lines count: a cut there cannot fall inside a JSON string or a detector's value."""
    pieces, done = Pieces(), 0
    for start, source in sorted((start, source) for source in sources if (start := text.find(source)) >= 0):
        end = start + len(source)
        if start >= done and text[start - 1 : start] in ("", "\n") and text[end : end + 1] in ("", "\n"):
            pieces += (*_lines_apart(text[done:start]), source)
            done = end
    if not done:
        return text
    pieces += _lines_apart(text[done:])
    return pieces


def _lines_apart(text: str) -> list[str]:
    """Without the line breaks around it, a question is the same part as on the trace's other spans."""
    head, body, tail = text.partition(text.strip("\n") or "\n")
    return [piece for piece in (head, body, tail) if piece]
