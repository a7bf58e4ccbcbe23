"""What a check or a judge is shown, whether it comes from a trace or from an experiment."""

from __future__ import annotations

from typing import Any

from msgspec import Struct


class ToolCall(Struct, gc=False):
    name: str
    arguments: Any = None
    result: Any = None
    failed: bool = False
    ran: bool = False  # a span recorded it, so `failed` is known even where the result is not


class Interaction(Struct, kw_only=True):
    """One request to an app and its answer. Text from a trace is redacted, and is None where none was stored."""

    question: str | None = None  # the user's last message
    answer: str | None = None  # "" is an empty answer
    prompt: str = ""  # the question inside the app's template, where the model was given more than the question
    completion: str | None = None  # what the model wrote, where the app made another answer of it
    redacted: bool = False  # personal data has been replaced by placeholders
    instructions: str = ""  # the system prompt
    history: list[dict[str, Any]] = []  # the messages before the question, each with `role` and `content`
    documents: list[str] = []  # the retrieved context
    document_ids: list[str] = []
    tool_calls: list[ToolCall] = []
    expected: Any = None  # a dataset item's expected output
    output_type: str = ""  # "json" when structured output was asked for
    output_schema: dict[str, Any] | None = None
    finish_reason: str = ""
    failed: bool = False
    latency_ms: float | None = None
    app: str = ""
    model: str = ""
    prompt_version: str = ""
    tags: list[str] = []
