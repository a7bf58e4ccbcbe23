"""The text of a span, and how that of its log records rejoins it."""

from __future__ import annotations

from itertools import groupby
from typing import Any

from msgspec import Struct
from msgspec.structs import replace


class Text(Struct, gc=False, omit_defaults=True):
    """Plain JSON values only: no bytes, NaN or lone surrogates.

    On a model call, `input` and `output` are lists of messages. A message has `role` and `content` (a string), and may
    have `name`, `reasoning`, `tool_call_id` and `tool_calls` (each with `id`, `name` and `arguments`). On other spans
    they are messages too or any JSON value. A document has `content`, and may have `id`, `score` and `metadata`.
    """

    input: Any = None
    output: Any = None
    documents: list[dict[str, Any]] | None = None
    attributes: dict[str, Any] | None = None  # those that no other field took
    events: list[dict[str, Any]] | None = None  # each with `name`, `time` (ISO 8601) and `attributes`
    links: list[dict[str, Any]] | None = None  # each with `trace_id`, `span_id` (hex) and `attributes`
    status_message: str | None = None
    resource: str | None = None  # the resource's other attributes as JSON, encoded once for all its spans


def merge_log_text(span_text: Text | None, log_texts: list[Text]) -> Text:
    """A span's text together with that of its log records, which must be in time order. Changes neither.

    Messages from logs fill only a side that the span lacks.
    """
    text = span_text or Text()
    logs = [log for log, _ in groupby(log_texts)]  # a record that was sent twice lies next to its copy
    events = (text.events or []) + [event for log in logs for event in log.events or []]
    sent = _conversation([log.input for log in logs])
    return replace(
        text,
        input=with_instructions(text.input, sent) if sent and lacks_prompt(text.input) else text.input,
        output=_conversation([log.output for log in logs]) if text.output is None else text.output,
        events=sorted(events, key=lambda event: event["time"]) or None,
    )


def _conversation(pieces: list[Any]) -> list[Any] | None:
    """A library may log each message and also all of them at once."""
    messages: list[Any] = []
    for piece in filter(None, pieces):
        if len(piece) >= len(messages) and piece[: len(messages)] == messages:
            messages = list(piece)
        else:
            messages += piece
    return messages or None


def lacks_prompt(side: Any) -> bool:
    """Whether a span's input is missing, or is only the instructions, which some libraries send apart from the rest."""
    return side is None or (
        type(side) is list and all(type(message) is dict and message.get("role") == "system" for message in side)
    )


def with_instructions(instructions: list[Any] | None, messages: list[Any]) -> list[Any]:
    return instructions + messages if instructions and messages[: len(instructions)] != instructions else messages
