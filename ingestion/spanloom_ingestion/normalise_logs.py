"""Log records, in which several libraries send a call's messages, and how they rejoin their span."""

from __future__ import annotations

from itertools import groupby
from typing import Any

from msgspec.structs import replace

from spanloom_ingestion.dialects.draft import Draft, Event
from spanloom_ingestion.dialects.events import CHOICE, MESSAGE_EVENTS, event_text, take_event_messages
from spanloom_ingestion.dialects.messages import lacks_prompt, with_instructions
from spanloom_ingestion.dialects.registry import take_fields
from spanloom_ingestion.dialects.values import parse_json
from spanloom_ingestion.model import Text


def normalise_log(event: Event, body: Any) -> tuple[Text, str]:
    """The record's text and its user. `event` has the record's name, time and attributes, and gains the body."""
    if event.name.startswith("gen_ai.") and type(fields := parse_json(body, "{")) is dict:
        event.attributes |= fields
    elif body is not None and body != "":
        is_message = event.name in MESSAGE_EVENTS or event.name == CHOICE
        event.attributes["content" if is_message else "body"] = body

    draft = Draft(dict(event.attributes))
    take_fields(draft)
    user = draft.fields.get("user", "")
    rest = Event(event.name, event.time_ns, draft.attributes)  # without the model and usage, which the span has
    sent, received = take_event_messages(draft, rest)
    if sent or received:
        return Text(sent or None, received or None, events=[event_text(rest)] if rest.attributes else None), user
    return Text(events=[event_text(event)]), user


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
