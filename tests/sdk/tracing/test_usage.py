"""Usage that the SDK reads from what a model step returns or yields."""

import json

import pytest

import spanloom
from spanloom import _runtime
from tests.support.model_api import ANTHROPIC_USAGE, OPENAI_USAGE, anthropic_answer

RESPONSE = {"id": "r", "model": "gpt-4o", "service_tier": "flex", "usage": OPENAI_USAGE, "output": "zebracorn"}
ANTHROPIC_EVENTS = [json.loads(e.partition("data: ")[2]) for e in anthropic_answer({"model": "c", "stream": True})]
RESPONSES_EVENTS = [
    {"type": "response.created", "response": RESPONSE | {"usage": None}},
    {"type": "response.output_text.delta", "delta": "zebracorn"},
    {"type": "response.completed", "response": RESPONSE},
]


def usage_of(captured):
    return json.loads(captured.spans[0].attributes["spanloom.usage"])


@pytest.mark.parametrize("metadata_only", [False, True])
def test_usage_and_tier_are_read_from_a_response_that_is_not_recorded(spanloom_spans, monkeypatch, metadata_only):
    monkeypatch.setattr(_runtime, "metadata_only", metadata_only)
    spanloom.observe(kind="llm", record_output=False)(lambda: RESPONSE)()
    attributes = dict(spanloom_spans.spans[0].attributes)
    assert (usage_of(spanloom_spans), attributes["gen_ai.response.service_tier"]) == (OPENAI_USAGE, "flex")
    assert "zebracorn" not in str(attributes)


def test_usage_is_read_from_a_response_whose_text_the_function_recorded(spanloom_spans):
    @spanloom.observe(kind="llm")
    def ask():
        spanloom.current_step().record(output="Blue.")
        return RESPONSE

    ask()
    assert usage_of(spanloom_spans) == OPENAI_USAGE


@pytest.mark.parametrize("record_output", [False, True])
@pytest.mark.parametrize(
    ("events", "usage"),
    [
        (ANTHROPIC_EVENTS, ANTHROPIC_USAGE),
        (ANTHROPIC_EVENTS[:3], {name: count for name, count in ANTHROPIC_USAGE.items() if name != "output_tokens"}),
        (RESPONSES_EVENTS, OPENAI_USAGE),
    ],
)
def test_a_stream_of_a_providers_events_gives_the_usage_reported_so_far(spanloom_spans, events, usage, record_output):
    @spanloom.observe(kind="llm", record_output=record_output)
    def ask():
        yield from events

    assert list(ask()) == events
    assert usage_of(spanloom_spans) == usage
