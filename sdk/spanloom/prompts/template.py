"""The syntax of prompts, for the SDK and the platform alike: `{{name}}` is a variable, and all else is text."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

Template = str | list[dict[str, Any]]

VARIABLE = re.compile(r"\{\{ *([^\W\d]\w*) *\}\}")
PLACEHOLDER = "placeholder"  # {"placeholder": "history"} stands for any number of messages


class MissingVariableError(ValueError):
    """A prompt was rendered without a value for each of `names`."""

    def __init__(self, message: str, names: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.names = names


def variables_of(template: Template) -> list[str]:
    """In order of first use."""
    names: list[str] = []
    for part in [template] if isinstance(template, str) else template:
        if isinstance(part, dict) and PLACEHOLDER in part:
            names.append(part[PLACEHOLDER])
        else:
            _map_texts(part, lambda text: names.extend(VARIABLE.findall(text)))
    return list(dict.fromkeys(names))


def fill(template: Template, values: Mapping[str, Any]) -> Template:
    """In one pass, so that a value which holds `{{name}}` stays as it is. Every variable must have a value."""

    def fill_text(text: str) -> str:
        return VARIABLE.sub(lambda found: _as_text(values[found[1]]), text)

    if isinstance(template, str):
        return fill_text(template)
    messages: list[dict[str, Any]] = []
    for message in template:
        if PLACEHOLDER not in message:
            messages.append(_map_texts(message, fill_text))
        elif isinstance(given := values[message[PLACEHOLDER]], list | tuple):
            messages += given
        else:
            raise TypeError(f"{message[PLACEHOLDER]} stands for messages, so its value must be a list.")
    return messages


def _map_texts(value: Any, change: Callable[[str], object]) -> Any:
    if isinstance(value, dict):
        return {key: _map_texts(member, change) for key, member in value.items()}
    if isinstance(value, list):
        return [_map_texts(member, change) for member in value]
    return change(value) if isinstance(value, str) else value


def _as_text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, dict | list | tuple) else str(value)
