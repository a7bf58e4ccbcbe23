"""The same traces in two sets of attributes."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue

Attributes = dict[str, str | int | float]
Message = tuple[str, str]  # role, text
Document = tuple[str, float, str]  # id, score, text

MODELS = {  # response model: (provider, request model, median seconds)
    "gpt-4o-2024-08-06": ("openai", "gpt-4o", 2.2),
    "gpt-4o-mini-2024-07-18": ("openai", "gpt-4o-mini", 1.3),
    "gpt-4.1-2025-04-14": ("openai", "gpt-4.1", 2.0),
    "claude-sonnet-4-5-20250929": ("anthropic", "claude-sonnet-4-5", 3.0),
    "claude-haiku-4-5-20251001": ("anthropic", "claude-haiku-4-5", 1.4),
}


def to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def key_values(attributes: Mapping[str, str | int | float]) -> Iterator[KeyValue]:
    for key, value in attributes.items():
        if isinstance(value, str):
            yield KeyValue(key=key, value=AnyValue(string_value=value))
        elif isinstance(value, int):
            yield KeyValue(key=key, value=AnyValue(int_value=value))
        else:
            yield KeyValue(key=key, value=AnyValue(double_value=value))


@dataclass
class Call:
    model: str
    version: str
    system: str
    messages: list[Message]
    answer: str  # empty when the call failed
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0


class GenAI:
    """Attributes by the OpenTelemetry GenAI semantic conventions."""

    session_key = "gen_ai.conversation.id"

    def resource(self, app: str) -> Attributes:
        return {"service.name": app, "deployment.environment.name": "production"}

    def exchange(self, messages: list[Message], answer: str) -> Attributes:
        def message(role: str, text: str) -> dict[str, object]:
            return {"role": role, "parts": [{"type": "text", "content": text}]}

        out: Attributes = {"gen_ai.input.messages": to_json([message(*m) for m in messages])}
        if answer:
            reply = message("assistant", answer) | {"finish_reason": "stop"}
            out["gen_ai.output.messages"] = to_json([reply])
        return out

    def root(self, app: str, question: str, answer: str) -> Attributes:
        return {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.name": app,
            **self.exchange([("user", question)], answer),
        }

    def retrieval(self, query: str, documents: list[Document]) -> Attributes:
        found = [{"id": i, "score": score, "content": text} for i, score, text in documents]
        return {
            "gen_ai.operation.name": "retrieval",
            "gen_ai.retrieval.query.text": query,
            "gen_ai.retrieval.documents": to_json(found),
        }

    def tool(self, name: str, arguments: str, result: str) -> Attributes:
        return {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": name,
            "gen_ai.tool.call.arguments": arguments,
            "gen_ai.tool.call.result": result,
        }

    def llm(self, call: Call) -> Attributes:
        provider, alias, _ = MODELS[call.model]
        return {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": provider,
            "gen_ai.request.model": alias,
            "gen_ai.response.model": call.model,
            "gen_ai.prompt.version": call.version,
            "gen_ai.usage.input_tokens": call.input_tokens,
            "gen_ai.usage.output_tokens": call.output_tokens,
            "gen_ai.usage.cache_read.input_tokens": call.cached_tokens,
            "gen_ai.system_instructions": to_json([{"type": "text", "content": call.system}]),
            **self.exchange(call.messages, call.answer),
        }


class OpenInference(GenAI):
    """The same traces in OpenInference's attributes, one project an app.

    LLM spans omit the second copy of the request (input.value, output.value) that its
    instrumentors add, so that both dialects carry the same text.
    """

    session_key = "session.id"

    def resource(self, app: str) -> Attributes:
        return super().resource(app) | {"openinference.project.name": app}

    def root(self, app: str, question: str, answer: str) -> Attributes:
        return {"openinference.span.kind": "AGENT", "input.value": question, "output.value": answer}

    def retrieval(self, query: str, documents: list[Document]) -> Attributes:
        out: Attributes = {"openinference.span.kind": "RETRIEVER", "input.value": query}
        for n, (name, score, text) in enumerate(documents):
            key = f"retrieval.documents.{n}.document"
            out |= {f"{key}.id": name, f"{key}.score": score, f"{key}.content": text}
        return out

    def tool(self, name: str, arguments: str, result: str) -> Attributes:
        return {
            "openinference.span.kind": "TOOL",
            "tool.name": name,
            "input.value": arguments,
            "output.value": result,
        }

    def llm(self, call: Call) -> Attributes:
        out: Attributes = {
            "openinference.span.kind": "LLM",
            "llm.provider": MODELS[call.model][0],
            "llm.model_name": call.model,
            "llm.prompt_template.version": call.version,
            "llm.token_count.prompt": call.input_tokens,
            "llm.token_count.completion": call.output_tokens,
            "llm.token_count.total": call.input_tokens + call.output_tokens,
            "llm.token_count.prompt_details.cache_read": call.cached_tokens,
        }
        sides = {
            "input": [("system", call.system), *call.messages],
            "output": [("assistant", call.answer)] if call.answer else [],
        }
        for side, messages in sides.items():
            for n, (role, text) in enumerate(messages):
                key = f"llm.{side}_messages.{n}.message"
                out |= {f"{key}.role": role, f"{key}.content": text}
        return out


DIALECTS = {"genai": GenAI, "openinference": OpenInference}
