"""OpenTelemetry's GenAI conventions, old and new, with the spellings of the libraries that follow them loosely."""

from __future__ import annotations

from typing import Any, Literal

import msgspec

from spanloom_core.text.content import with_instructions
from spanloom_ingestion.dialects.documents import to_documents
from spanloom_ingestion.dialects.draft import Dialect, Draft
from spanloom_ingestion.dialects.messages import Message, to_messages
from spanloom_ingestion.dialects.payloads import take_input, take_output
from spanloom_ingestion.dialects.usage import counts_of
from spanloom_ingestion.dialects.values import Attributes, parse_json
from spanloom_ingestion.model import Kind

OPERATION = "gen_ai.operation.name"
OPERATIONS: dict[str, Kind] = {
    **dict.fromkeys(("chat", "text_completion", "generate_content", "completion", "llm_request"), "llm"),
    **dict.fromkeys(("acompletion", "atext_completion", "responses", "aresponses", "anthropic_messages"), "llm"),
    **dict.fromkeys(("embeddings", "embedding", "aembedding"), "embedding"),
    **dict.fromkeys(("retrieval", "retrieve", "vector_db_retrieve"), "retrieval"),
    **dict.fromkeys(("invoke_agent", "invoke_workflow", "agent_step", "execute_event_loop_cycle"), "agent"),
    "execute_tool": "tool",
}
MESSAGE_KEYS = ("gen_ai.system_instructions", "gen_ai.input.messages", "gen_ai.output.messages")
_INPUT_KEYS = ("gen_ai.tool.call.arguments", "gen_ai.retrieval.query.text", "gen_ai.prompt")
_OUTPUT_KEYS = ("gen_ai.tool.call.result", "gen_ai.completion")
_DOCUMENTS = "gen_ai.retrieval.documents"
_RAW_USAGE = "spanloom.usage"  # a provider's usage object, as the SDK passes it on


class _TextPart(msgspec.Struct, gc=False, forbid_unknown_fields=True):
    type: Literal["text"]
    content: str


class _TextMessage(msgspec.Struct, gc=False, forbid_unknown_fields=True):
    role: Literal["system", "user", "assistant"]
    parts: tuple[_TextPart]
    finish_reason: str | None = None
    name: None = None


# Most messages are one piece of text, and a typed decoder reads those several times as fast as the general path.
_decode_text_messages = msgspec.json.Decoder(list[_TextMessage]).decode
_decode_text_part = msgspec.json.Decoder(tuple[_TextPart]).decode


def _instructions(value: Any) -> list[Message]:
    try:
        return [{"role": "system", "content": _decode_text_part(value)[0].content}]
    except (msgspec.DecodeError, TypeError):
        return to_messages(parse_json(value), "system")


def _messages(draft: Draft, value: Any, role: str) -> list[Message]:
    try:
        simple = _decode_text_messages(value)
    except (msgspec.DecodeError, TypeError):
        value = parse_json(value)
        messages = to_messages(value, role)
        reason = value[-1].get("finish_reason") if value and type(value) is list and type(value[-1]) is dict else None
    else:
        messages = [{"role": message.role, "content": message.parts[0].content} for message in simple]
        reason = simple[-1].finish_reason if simple else None
    if reason and draft.kind == "llm" and role == "assistant":
        draft.offer("finish_reason", reason)
    return messages


def take_messages(draft: Draft, attributes: Attributes) -> tuple[list[Message], list[Message]]:
    """The input and output messages among the attributes of a span, an event or a log record."""
    sent: list[Message] = []
    received: list[Message] = []
    if "gen_ai.input.messages" in attributes:
        sent = _messages(draft, attributes.pop("gen_ai.input.messages"), "user")
    if "gen_ai.system_instructions" in attributes:
        sent = with_instructions(_instructions(attributes.pop("gen_ai.system_instructions")), sent)
    if "gen_ai.output.messages" in attributes:
        received = _messages(draft, attributes.pop("gen_ai.output.messages"), "assistant")
    return sent, received


def _read(draft: Draft) -> None:
    attributes = draft.attributes
    draft.take_kind(OPERATION, OPERATIONS)
    if draft.kind is None and OPERATION not in attributes:
        if "model" in draft.fields or "request_model" in draft.fields:
            draft.kind = "llm"
        elif "tool_name" in draft.fields:
            draft.kind = "tool"
    if _RAW_USAGE in attributes and (counts := counts_of(parse_json(attributes[_RAW_USAGE]))):
        draft.payload_counts.append(counts)
        del attributes[_RAW_USAGE]
    sent, received = take_messages(draft, attributes)
    if sent:
        draft.input = sent
    if received:
        draft.output = received
    if attributes:
        _read_other_text(draft)


def _read_other_text(draft: Draft) -> None:
    attributes = draft.attributes
    if _DOCUMENTS in attributes and (documents := to_documents(parse_json(attributes[_DOCUMENTS]))):
        draft.documents = documents
        del attributes[_DOCUMENTS]
    # OpenLIT also puts the arguments of the tool that a model asked for on the model's span.
    for key in _INPUT_KEYS[-1:] if draft.is_model_call else _INPUT_KEYS:
        if key in attributes:
            take_input(draft, key)
    for key in _OUTPUT_KEYS:
        if key in attributes:
            take_output(draft, key, encoded=draft.scope == "gen_ai")  # the Vercel AI SDK quotes a tool's text


def _usage(*names: str) -> tuple[str, ...]:
    return tuple(f"gen_ai.usage.{name}" for name in names)


DIALECT = Dialect(
    fields={
        "provider": ("gen_ai.provider.name", "gen_ai.system"),
        "model": ("gen_ai.response.model",),
        "request_model": ("gen_ai.request.model",),
        "response_id": ("gen_ai.response.id",),
        "finish_reason": ("gen_ai.response.finish_reasons", "gen_ai.response.finish_reason"),
        "service_tier": (
            "openai.response.service_tier",
            "gen_ai.openai.response.service_tier",
            "gen_ai.response.service_tier",
        ),
        "output_type": ("gen_ai.output.type", "gen_ai.openai.request.response_format"),
        "prompt_name": ("gen_ai.prompt.name",),
        "prompt_version": ("gen_ai.prompt.version",),
        "tool_name": ("gen_ai.tool.name",),
        "user": ("gen_ai.request.user", "gen_ai.user"),
        "input": _usage("input_tokens", "prompt_tokens"),
        "output": _usage("output_tokens", "completion_tokens"),
        "total": _usage("total_tokens"),
        "cache_read": _usage(
            "cache_read.input_tokens", "cache_read_input_tokens", "input_tokens.cached", "cached_tokens"
        ),
        "cache_write": _usage(
            "cache_write.input_tokens",
            "cache_creation.input_tokens",
            "cache_write_input_tokens",
            "cache_creation_input_tokens",
        ),
        "reasoning": _usage("reasoning.output_tokens", "reasoning_tokens", "output_tokens.reasoning"),
        "input_audio": _usage("audio.input_tokens"),
        "output_audio": _usage("audio.output_tokens"),
    },
    markers=(
        *(OPERATION, "gen_ai.request.model", "gen_ai.response.model", "gen_ai.tool.name", _DOCUMENTS, _RAW_USAGE),
        *MESSAGE_KEYS,
        *_INPUT_KEYS,
        *_OUTPUT_KEYS,
    ),
    read=_read,
)
