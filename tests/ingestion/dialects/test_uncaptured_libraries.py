"""Set-ups that have no capture, in spans built by hand after what each library emits."""

import json

import pytest

from spanloom_core.text.content import Text, merge_log_text
from spanloom_ingestion.model import Tokens
from tests.support.otlp import event, messages_json
from tests.support.reading import normalised, text_json

SYSTEM = {"role": "system", "content": "Be brief."}
QUESTION = {"role": "user", "content": "Why?"}
ANSWER = {"role": "assistant", "content": "Because."}
INSTRUCTIONS = json.dumps([{"type": "text", "content": "Be brief."}])
LLAMA_INDEX = "openinference.instrumentation.llama_index"


@pytest.mark.parametrize(
    ("operation", "kind"),
    [("invoke_agent", "agent"), ("agent_step", "agent"), ("embeddings", "embedding"), ("rerank", "other")],
)
def test_vercel_7_kinds(operation, kind):
    assert normalised({"gen_ai.operation.name": operation, "gen_ai.request.model": "m"}, scope="gen_ai").kind == kind


def test_vercel_7_tool_results_lose_their_quotes():
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "weather",
        "gen_ai.tool.call.arguments": '{"city":"Lisbon"}',
        "gen_ai.tool.call.result": '"21 C"',
    }
    read = normalised(attributes, scope="gen_ai")
    assert (read.tool_name, read.text) == ("weather", Text({"city": "Lisbon"}, "21 C"))


def test_litellm_v2_has_messages_without_parts():
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "gcp.vertex_ai",
        "gen_ai.request.model": "gemini-2.5-flash",
        "gen_ai.usage.input_tokens": 9,
        "gen_ai.input.messages": json.dumps([SYSTEM, QUESTION]),
        "gen_ai.output.messages": json.dumps([ANSWER | {"tool_calls": None}]),
        "litellm.end_user.id": "user-7",
        "litellm.team.alias": "search",
    }
    read = normalised(attributes, scope="litellm")
    assert (read.kind, read.provider, read.user, read.team) == ("llm", "google", "user-7", "search")
    assert (read.tokens, read.text) == (Tokens(9), Text([SYSTEM, QUESTION], [ANSWER]))


def test_litellm_reprs_keep_quotes_and_escapes():
    content = 'It\'s "True"\n\\ None \x07 é'
    attributes = {"llm.openai.model": "m", "llm.openai.messages": repr([{"role": "user", "content": content}])}
    read = normalised(attributes, name="raw_gen_ai_request", scope="litellm")
    assert (read.kind, read.model, read.text.input) == ("llm", "m", [{"role": "user", "content": content}])


@pytest.mark.parametrize(
    ("name", "kind"),
    [("OpenAI.astream_chat", "llm"), ("OpenAI.predict", "llm"), ("OpenAI._prepare_chat_with_tools", "other")],
)
def test_llama_index_helpers_of_a_model_are_no_calls(name, kind):
    attributes = {"openinference.span.kind": "LLM", "llm.model_name": "gpt-4o"}
    assert normalised(attributes, name=name, scope=LLAMA_INDEX).kind == kind


def test_llama_index_documents_are_on_the_outer_retriever_only():
    retriever = {"openinference.span.kind": "RETRIEVER", "output.value": '["<NodeWithScore(score=0.5)>"]'}
    fields = {"id": "n1", "content": "Text", "score": 0.5, "metadata": '{"page": 2}'}
    outer = retriever | {f"retrieval.documents.0.document.{key}": value for key, value in fields.items()}
    assert normalised(outer, scope=LLAMA_INDEX).text.documents == [fields | {"metadata": {"page": 2}}]
    assert normalised(retriever, scope=LLAMA_INDEX).text.documents is None


def test_openai_agents_prompt_joins_its_instructions():
    reply = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Because."}]}
    attributes = {
        "openinference.span.kind": "LLM",
        "llm.input_messages.0.message.role": "system",
        "llm.input_messages.0.message.content": "Be brief.",
        "input.value": "Why?",
        "output.value": json.dumps({"id": "resp_1", "object": "response", "output": [reply], "service_tier": "flex"}),
    }
    read = normalised(attributes)
    assert (read.text.input, read.text.output) == ([SYSTEM, QUESTION], [ANSWER])
    assert (read.response_id, read.service_tier) == ("resp_1", "flex")


@pytest.mark.parametrize(
    ("operation", "entity", "framework", "kind"),
    [
        ("invoke_agent", "workflow", "langchain", "other"),
        ("invoke_agent", "workflow", "langgraph", "agent"),
        ("create_agent", None, "langchain", "other"),
        ("execute_task", "task", "langchain", "other"),
        ("execute_tool", "tool", "langchain", "tool"),
    ],
)
def test_openllmetry_langchain_kinds(operation, entity, framework, kind):
    attributes = {"gen_ai.operation.name": operation, "traceloop.span.kind": entity, "gen_ai.provider.name": framework}
    read = normalised(attributes)
    assert (read.kind, read.provider) == (kind, "")


def test_openllmetry_langchain_retrieval_is_unwrapped_and_stored_once():
    asked = json.dumps({"query": "Why?", "tags": [], "metadata": {"user_id": "user-7"}, "kwargs": {}})
    found = json.dumps({"documents": [{"page_content": "Because.", "metadata": {"page": 2}}], "count": 1})
    attributes = {
        "gen_ai.operation.name": "vector_db_retrieve",
        "traceloop.span.kind": "task",
        "traceloop.association.properties.session_id": "s1",
        **dict.fromkeys(("traceloop.entity.input", "gen_ai.task.input"), asked),
        **dict.fromkeys(("traceloop.entity.output", "gen_ai.task.output"), found),
    }
    read = normalised(attributes)
    assert (read.kind, read.conversation_id, read.user, read.text.input) == ("retrieval", "s1", "user-7", "Why?")
    assert read.text.documents == [{"content": "Because.", "metadata": {"page": 2}}]
    assert [text_json(read).count(text) for text in ("Why?", "Because.", "user-7")] == [1, 1, 0]


def test_strands_latest_mode_has_messages_in_events_and_instructions_on_the_span():
    events = [
        event("gen_ai.client.inference.operation.details", {"gen_ai.input.messages": messages_json("user", "Why?")}),
        event(
            "gen_ai.client.inference.operation.details",
            {"gen_ai.output.messages": messages_json("assistant", "Because.")},
        ),
    ]
    read = normalised({"gen_ai.operation.name": "chat", "gen_ai.system_instructions": INSTRUCTIONS}, events=events)
    assert read.text == Text([SYSTEM, QUESTION], [ANSWER])


def test_instructions_on_the_span_do_not_hide_the_prompt_in_its_logs():
    assert merge_log_text(Text([SYSTEM]), [Text([QUESTION])]).input == [SYSTEM, QUESTION]


def test_a_span_in_two_dialects_at_once_has_its_text_and_usage_once():
    """As OpenInference's processor leaves a span of Pydantic AI."""
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.usage.input_tokens": 9,
        "gen_ai.input.messages": messages_json("user", "Why?"),
        "openinference.span.kind": "LLM",
        "llm.token_count.prompt": 9,
        "llm.input_messages.0.message.role": "user",
        "llm.input_messages.0.message.content": "Why?",
        "input.value": "Why?",
    }
    read = normalised(attributes, scope="pydantic-ai")
    assert (read.kind, read.tokens, read.text) == ("llm", Tokens(9), Text([QUESTION]))
