"""Lists that a library spread over numbered attributes, such as `llm.input_messages.3.message.role`."""

from __future__ import annotations

import re
from functools import lru_cache

from spanloom_ingestion.dialects.messages import Message, to_messages
from spanloom_ingestion.dialects.values import Attributes, as_list, parse_json

# OpenInference repeats the item's type after the number.
_NUMBERED = re.compile(r"(.+?)\.([0-9]{1,9})\.(?:(?:message|message_content|tool_call|document|embedding)\.)?(.+)")
_MAX_KEY_LENGTH = 200  # bounds the cache's memory
_ROLES = ("system", "user", "assistant")


@lru_cache(maxsize=16384)
def _split(key: str) -> tuple[str, int, str] | None:
    match = _NUMBERED.fullmatch(key)
    return (match[1], int(match[2]), match[3]) if match else None


def take_lists(attributes: Attributes, names: tuple[str, ...]) -> dict[str, list[Attributes]]:
    """Removes the named lists from the attributes, and gives those that were there, each in numeric order."""
    lists: dict[str, dict[int, Attributes]] = {}
    for key in [key for key in attributes if key.startswith(names)]:
        if len(key) <= _MAX_KEY_LENGTH and (split := _split(key)):
            name, index, field = split
            if name not in lists:
                if name not in names:
                    continue
                lists[name] = {}
            items = lists[name]
            if index in items:
                items[index][field] = attributes.pop(key)
            else:
                items[index] = {field: attributes.pop(key)}
    return {name: [items[index] for index in sorted(items)] for name, items in lists.items()}


def flattened_messages(items: list[Attributes], role: str) -> list[Message]:
    messages: list[Message] = []
    for item in items:
        if (
            len(item) == 2
            and item.get("role") in _ROLES
            and type(text := item.get("content")) is str
            and text[:2] != "[{"
        ):
            messages.append(item)  # the usual message needs no more work
            continue
        item |= take_lists(item, ("contents", "tool_calls"))
        if name := item.get("function_call.name") or item.get("function_call_name"):
            arguments = item.get("function_call.arguments") or item.get("function_call_arguments_json")
            item["function_call"] = {"name": name, "arguments": arguments}
        # Content that is not plain text arrives as the JSON of the provider's parts.
        parts = as_list(parse_json(item.get("content"), "["))
        if parts and all(type(part) is dict and "type" in part for part in parts):
            item["content"] = parts
        messages += to_messages({"role": role} | item, role)
    return messages
