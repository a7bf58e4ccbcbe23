import json

import pytest

from spanloom_ingestion.model import Tokens
from tests.support.otlp import event
from tests.support.reading import normalised

KEYS = {
    "input": "gen_ai.usage.input_tokens",
    "output": "gen_ai.usage.output_tokens",
    "total": "gen_ai.usage.total_tokens",
    "cache_read": "gen_ai.usage.cache_read.input_tokens",
    "cache_write": "gen_ai.usage.cache_creation.input_tokens",
    "reasoning": "gen_ai.usage.reasoning.output_tokens",
}
CHAT = {"gen_ai.operation.name": "chat"}


def usage(**counts):
    return {KEYS[name]: count for name, count in counts.items()}


@pytest.mark.parametrize(
    ("reported", "expected"),
    [
        (usage(input=1000, cache_read=800, cache_write=100, output=50), (1000, 50, False)),
        (usage(input=20, cache_read=800, output=50), (820, 50, True)),
        (usage(input=900, cache_read=300, output=50, total=1250), (1200, 50, True)),
        (usage(input=900, cache_read=300, output=50, total=950), (900, 50, False)),
        (usage(input=100, output=40, reasoning=300, total=440), (100, 340, True)),
        (usage(input=100, output=400, reasoning=300, total=800), (100, 700, True)),
        (usage(input=100, output=340, reasoning=300, total=440), (100, 340, False)),
        (usage(input=900, cache_read=300, output=50, reasoning=20, total=1270), (1200, 70, True)),
        (usage(input=900, cache_read=300, output=40, reasoning=300, total=1240), (900, 340, True)),
    ],
)
def test_input_includes_the_cache_and_output_the_reasoning_exactly_once(reported, expected):
    tokens = normalised(CHAT | reported).tokens
    assert (tokens.input, tokens.output, tokens.normalised) == expected


@pytest.mark.parametrize("garbage", [-1, 2**32, 1.5, float("nan"), "many", "1e999", True, [3], None])
def test_a_count_that_is_no_count_is_not_reported(garbage):
    assert normalised(CHAT | usage(input=garbage, output=5)).tokens == Tokens(output=5)


@pytest.mark.parametrize("written", [42, 42.0, "42"])
def test_a_count_may_be_any_kind_of_number(written):
    assert normalised(CHAT | usage(input=written)).tokens == Tokens(input=42)


def test_a_corrected_count_still_fits_its_column():
    assert normalised(CHAT | usage(input=5, cache_read=2**32 - 1, output=1)).tokens.input is None


def test_a_parent_keeps_its_usage_unless_it_is_all_zero():
    agent = {"gen_ai.operation.name": "invoke_agent"}
    assert normalised(agent | usage(input=200, output=100)).tokens == Tokens(200, 100)
    assert normalised(agent | usage(input=0, output=0)).tokens is None


def test_running_totals_in_span_events_are_not_summed():
    events = [event("message_start", usage(input=9, output=2)), event("message_delta", usage(output=60))]
    assert normalised(CHAT, events=events).tokens == Tokens(9, 60)


def test_running_totals_in_mlflow_chunks_are_not_summed():
    chunks = [
        {"type": "message_start", "message": {"id": "msg_1", "usage": {"input_tokens": 9, "output_tokens": 2}}},
        {"type": "message_delta", "usage": {"output_tokens": 60}},
    ]
    events = [event("mlflow.chunk.item", {"mlflow.chunk.value": json.dumps(chunk)}) for chunk in chunks]
    read = normalised({"mlflow.spanType": '"CHAT_MODEL"'}, events=events)
    assert (read.tokens, read.response_id) == (Tokens(9, 60), "msg_1")


def test_openlit_leaves_the_cache_out_of_anthropic_input_even_when_it_would_fit():
    reported = CHAT | usage(input=900, cache_read=300, output=50)
    assert normalised(reported, scope="openlit.instrumentation.anthropic").tokens.input == 1200
    assert normalised(reported, scope="openlit.instrumentation.openai").tokens.input == 900


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        (
            {
                "role": "assistant",
                "usage": {
                    "input_tokens": 900,
                    "output_tokens": 5,
                    "cache_creation_input_tokens": 100,
                    "cache_creation": {"ephemeral_5m_input_tokens": 30, "ephemeral_1h_input_tokens": 70},
                },
            },
            Tokens(1000, 5, cache_write=100, cache_write_1h=70, normalised=True),
        ),
        (
            {
                "usage": {
                    "prompt_tokens": 90,
                    "completion_tokens": 50,
                    "prompt_tokens_details": {"audio_tokens": 80},
                    "completion_tokens_details": {"audio_tokens": 40},
                }
            },
            Tokens(90, 50, input_audio=80, output_audio=40),
        ),
        (
            {"usageMetadata": {"promptTokenCount": 9, "candidatesTokenCount": 40, "thoughtsTokenCount": 30}},
            Tokens(9, 70, reasoning=30, normalised=True),
        ),
        (
            {"usage": {"inputTokens": 90, "outputTokens": 5, "cacheReadInputTokens": 10, "totalTokens": 105}},
            Tokens(100, 5, cache_read=10, normalised=True),
        ),
    ],
    ids=["anthropic", "openai audio", "gemini", "bedrock"],
)
def test_usage_is_dug_out_of_a_raw_response(response, expected):
    assert normalised({"openinference.span.kind": "LLM", "output.value": json.dumps(response)}).tokens == expected


@pytest.mark.parametrize(
    "details",
    [
        {"input": 200, "input_cache_read": 800, "output": 20, "output_reasoning": 30, "total": 1050},
        {"input": 200, "input_cached_tokens": 800, "output": 20, "output_reasoning_tokens": 30},
        {"input": 1000, "input_cached_tokens": 800, "output": 50, "output_reasoning": 30, "total": 1050},
        {"input": 200, "cache_read_input_tokens": 800, "output": 50},
    ],
)
def test_langfuse_buckets_add_up(details):
    attributes = {"langfuse.observation.type": "generation", "langfuse.observation.usage_details": json.dumps(details)}
    tokens = normalised(attributes).tokens
    assert (tokens.input, tokens.cache_read, tokens.output) == (1000, 800, 50)


@pytest.mark.parametrize(
    ("served", "expected"), [("priority", "priority"), ("flex", "flex"), ("batch", "batch"), ("default", "")]
)
def test_the_served_tier_wins_over_the_requested(served, expected):
    attributes = CHAT | {"openai.request.service_tier": "flex", "openai.response.service_tier": served}
    assert normalised(attributes).service_tier == expected


def test_an_answer_from_the_cache_of_litellm_is_no_call():
    read = normalised(CHAT | usage(input=9, output=5) | {"litellm.cache_hit": True}, scope="litellm")
    assert (read.kind, read.tokens) == ("other", None)


@pytest.mark.parametrize(("served", "expected"), [(None, "flex"), ("auto", "flex"), ("scale", "scale")])
def test_a_tier_is_never_taken_for_standard_unless_it_was_served_so(served, expected):
    attributes = CHAT | {"openai.request.service_tier": "flex", "openai.response.service_tier": served}
    assert normalised(attributes).service_tier == expected


def test_a_call_that_reports_only_zeros_has_unknown_usage():
    assert normalised(CHAT | usage(input=0, output=0)).tokens is None


@pytest.mark.parametrize("hidden", [10, 300])
def test_thinking_that_gemini_shows_only_in_the_total_is_output(hidden):
    attributes = CHAT | {"gen_ai.request.model": "gemini-2.5-pro"} | usage(input=100, output=40, total=140 + hidden)
    assert normalised(attributes).tokens == Tokens(input=100, output=40 + hidden, reasoning=hidden, normalised=True)
