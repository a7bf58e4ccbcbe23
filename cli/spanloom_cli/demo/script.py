"""The shape of apps.toml."""

from __future__ import annotations

from pathlib import Path

import msgspec
from msgspec import Struct


class Tool(Struct):
    name: str
    arguments: dict[str, str]
    result: dict[str, str]


class Turn(Struct):
    question: str
    answer: str
    documents: list[str] = []
    tool: Tool | None = None


class Conversation(Struct):
    turns: list[Turn]


class Release(Struct):
    days_ago: int
    provider: str
    model: str
    prompt_version: str
    system: str
    seconds: float  # the median of a model call
    context_tokens: int = 1200  # examples and tool definitions, which are billed but not shown
    errors: float = 0.01
    refusals: float = 0.015
    feedback: float = 0.3
    thumbs_down: float = 0.1


class App(Struct):
    name: str
    team: str
    per_hour: int  # conversations, on average
    releases: list[Release]
    conversations: list[Conversation]


def load_apps() -> list[App]:
    script = Path(__file__).with_name("apps.toml").read_bytes()
    return msgspec.toml.decode(script, type=dict[str, list[App]])["apps"]
