"""The Vercel AI SDK: its own attributes up to version 6, which version 7 can add to the GenAI conventions."""

from __future__ import annotations

from spanloom_ingestion.dialects import genai
from spanloom_ingestion.dialects.draft import Dialect, Draft
from spanloom_ingestion.dialects.media import vector_marker
from spanloom_ingestion.dialects.messages import to_messages
from spanloom_ingestion.dialects.payloads import take_input, take_output
from spanloom_ingestion.dialects.usage import counts_of
from spanloom_ingestion.dialects.values import as_dict, as_list, as_text, parse_encoded, parse_json
from spanloom_ingestion.model import Kind

# By the last word of the operation: ai.generateText wraps ai.generateText.doGenerate, which is the model call.
_KINDS: dict[str, Kind] = {
    "doGenerate": "llm",
    "doStream": "llm",
    "doEmbed": "embedding",
    "toolCall": "tool",
    **dict.fromkeys(("generateText", "streamText", "generateObject", "streamObject"), "agent"),
}


def _read(draft: Draft) -> None:
    attributes = draft.attributes
    if operation := as_text(attributes.get("ai.operationId")):
        draft.kind = draft.kind or _KINDS.get(operation.rpartition(".")[2], "other")
    draft.take_kind(genai.OPERATION, genai.OPERATIONS)
    if "ai.schema" in attributes or "Object" in operation:
        draft.offer("output_type", "json")

    take_input(draft, "ai.prompt.messages")
    if prompt := as_dict(parse_json(attributes.get("ai.prompt"))):
        turns = prompt.get("messages") or prompt.get("prompt")
        if draft.input is None and turns:
            draft.input = to_messages(prompt.get("system"), "system") + to_messages(turns, "user")
            del attributes["ai.prompt"]
    take_input(draft, "ai.toolCall.args")
    take_output(draft, "ai.toolCall.result", encoded=True)
    _read_reply(draft)
    _read_embeddings(draft)

    if draft.kind == "llm":
        for metadata in map(as_dict, as_dict(parse_json(attributes.get("ai.response.providerMetadata"))).values()):
            draft.offer(
                "service_tier", metadata.get("serviceTier") or as_dict(metadata.get("usage")).get("service_tier")
            )
            if counts := counts_of(metadata.get("usage") or metadata.get("usageMetadata")):
                draft.payload_counts.append(counts)


def _read_reply(draft: Draft) -> None:
    if draft.output is not None:
        return
    pop = draft.attributes.pop
    reply = {
        "content": pop("ai.response.text", None) or pop("ai.response.object", None),
        "reasoning": pop("ai.response.reasoning", None),
        "tool_calls": pop("ai.response.toolCalls", None),
    }
    if any(reply.values()):
        draft.output = to_messages(reply, "assistant")


def _read_embeddings(draft: Draft) -> None:
    pop = draft.attributes.pop
    values = [pop("ai.value")] if "ai.value" in draft.attributes else as_list(pop("ai.values", None))
    if values and draft.input is None:
        draft.input = [{"role": "user", "content": as_text(parse_encoded(value))} for value in values]
    vectors = [pop("ai.embedding")] if "ai.embedding" in draft.attributes else as_list(pop("ai.embeddings", None))
    if vectors:
        draft.output = to_messages([vector_marker(vector) for vector in vectors], "assistant")


def _usage(*names: str) -> tuple[str, ...]:
    return tuple(f"ai.usage.{name}" for name in names)


DIALECT = Dialect(
    fields={
        "provider": ("ai.model.provider",),
        "model": ("ai.response.model",),
        "request_model": ("ai.model.id",),
        "response_id": ("ai.response.id",),
        "finish_reason": ("ai.response.finishReason",),
        "tool_name": ("ai.toolCall.name",),
        "input": _usage("inputTokens", "promptTokens", "tokens"),
        "output": _usage("outputTokens", "completionTokens"),
        "total": _usage("totalTokens"),
        "cache_read": _usage("inputTokenDetails.cacheReadTokens", "cachedInputTokens"),
        "cache_write": _usage("inputTokenDetails.cacheWriteTokens"),
        "reasoning": _usage("outputTokenDetails.reasoningTokens", "reasoningTokens"),
    },
    markers=(
        "ai.operationId",
        "ai.value",
        "ai.values",
        "ai.embedding",
        "ai.embeddings",
        "ai.response.providerMetadata",
    ),
    read=_read,
)
