"""Which piece of an input or output stands for it in lists and search."""

from __future__ import annotations

from typing import Any

import msgspec

from spanloom_core.text.outline import SHORTEST_PART, Pieces

PREVIEW_BYTES = 4_000  # for each side. Search reads all of it, and lists show only the start


def preview_source(value: Any) -> str:
    """The whole piece: it is redacted first and shortened afterwards, since half a card number would go unseen."""
    if value is None:
        return ""
    if type(value) is str:
        return value
    if type(value) is list:
        for message in reversed(value):
            if type(message) is not dict or "role" not in message:
                break
            if (content := message.get("content")) and type(content) is str:
                return str(content)
            if type(content) is Pieces:  # a prompt that quotes documents usually ends with its question
                return str(next((piece for piece in reversed(content) if piece.strip("\n")), ""))
    return msgspec.json.encode(value).decode() if not _is_wrapped_string(value) else str(*value.values())


def _is_wrapped_string(value: Any) -> bool:
    """Such as {"result": "..."}, whose string is a part and so is redacted already."""
    if type(value) is not dict or len(value) != 1:
        return False
    ((key, item),) = value.items()
    return key in ("result", "content", "text", "output", "input") and type(item) is str and len(item) >= SHORTEST_PART


def shorten(redacted: bytes) -> bytes:
    if len(redacted) <= PREVIEW_BYTES:
        return redacted
    return redacted[:PREVIEW_BYTES].decode(errors="ignore").encode()  # drops a character that the cut split
