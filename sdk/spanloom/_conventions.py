"""How each kind of step is written, in OpenTelemetry's GenAI conventions where they have words for it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from opentelemetry.trace import SpanKind

from spanloom._values import to_json, to_text

Kind = Literal["step", "llm", "embedding", "retrieval", "tool", "agent"]
Writer = Callable[[Any], tuple[str, str]]  # from a plain value to an attribute and its text

OPERATION = "gen_ai.operation.name"
PROVIDER = "gen_ai.provider.name"
REQUEST_MODEL = "gen_ai.request.model"
RAW_USAGE = "spanloom.usage"  # a provider's usage object, which the platform knows how to read


class Convention(NamedTuple):
    operation: str | None
    span_kind: SpanKind
    name_key: str | None
    write_input: Writer
    write_output: Writer | None
    main_arguments: tuple[str, ...] = ()  # of a decorated function, the one that is its input
    is_model_call: bool = False


def _under(key: str) -> Writer:
    return lambda value: (key, to_text(value))


def _message(item: Any, role: str) -> Any:
    """Messages with more than text go as they are, since the platform reads every provider's shape."""
    if type(item) is str:
        return {"role": role, "parts": [{"type": "text", "content": item}]}
    if type(item) is dict and len(item) == 2 and "role" in item and type(item.get("content")) is str:
        return {"role": item["role"], "parts": [{"type": "text", "content": item["content"]}]}
    return item


def _messages(key: str, raw_key: str, role: str) -> Writer:
    def write(value: Any) -> tuple[str, str]:
        if type(value) is str or type(value) is list:
            return key, to_json([_message(item, role) for item in ([value] if type(value) is str else value)])
        return raw_key, to_json(value)  # a whole request or response

    return write


_INPUT, _OUTPUT = _under("input.value"), _under("output.value")
_PROMPT = _messages("gen_ai.input.messages", "gen_ai.prompt", "user")
_ANSWER = _messages("gen_ai.output.messages", "gen_ai.completion", "assistant")

CONVENTIONS: dict[Kind, Convention] = {
    "step": Convention(None, SpanKind.INTERNAL, None, _INPUT, _OUTPUT),
    "agent": Convention("invoke_agent", SpanKind.INTERNAL, "gen_ai.agent.name", _INPUT, _OUTPUT),
    "llm": Convention("chat", SpanKind.CLIENT, None, _PROMPT, _ANSWER, ("messages", "prompt"), is_model_call=True),
    "embedding": Convention("embeddings", SpanKind.CLIENT, None, _PROMPT, None, ("input", "texts"), is_model_call=True),
    "retrieval": Convention(
        "retrieval",
        SpanKind.CLIENT,
        None,
        _under("gen_ai.retrieval.query.text"),
        _under("gen_ai.retrieval.documents"),
        ("query", "question"),
    ),
    "tool": Convention(
        "execute_tool",
        SpanKind.INTERNAL,
        "gen_ai.tool.name",
        _under("gen_ai.tool.call.arguments"),
        _under("gen_ai.tool.call.result"),
    ),
}

DETAILS = {
    "model": "gen_ai.response.model",
    "provider": PROVIDER,
    "response_id": "gen_ai.response.id",
    "finish_reason": "gen_ai.response.finish_reasons",
    "input_tokens": "gen_ai.usage.input_tokens",
    "output_tokens": "gen_ai.usage.output_tokens",
    "cache_read_tokens": "gen_ai.usage.cache_read.input_tokens",
    "cache_write_tokens": "gen_ai.usage.cache_write.input_tokens",
    "reasoning_tokens": "gen_ai.usage.reasoning.output_tokens",
}
