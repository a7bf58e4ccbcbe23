"""Log records, in which several libraries send a call's messages."""

from __future__ import annotations

from typing import Any

from spanloom_core.text.content import Text
from spanloom_ingestion.dialects.draft import Draft, Event
from spanloom_ingestion.dialects.events import CHOICE, MESSAGE_EVENTS, event_text, take_event_messages
from spanloom_ingestion.dialects.registry import take_fields
from spanloom_ingestion.dialects.values import parse_json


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
