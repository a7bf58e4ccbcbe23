import base64
import json
import random

import pytest

from tests.support.otlp import chat_span
from tests.support.reading import normalised, read_one, text_json

IMAGE = base64.b64encode(random.Random(1).randbytes(30_000)).decode()
DATA_URI = f"data:image/png;base64,{IMAGE}"
VECTOR = [random.Random(n).uniform(-1, 1) for n in range(384)]
CALL = {"id": "c1", "name": "add", "arguments": '{"a":1}'}
LOOP = [
    {"role": "assistant", "content": "", "tool_calls": [CALL]},
    {"role": "tool", "content": "2", "tool_call_id": "c1"},
]


def input_of(messages):
    return normalised({"gen_ai.operation.name": "chat", "gen_ai.input.messages": json.dumps(messages)}).text.input


@pytest.mark.parametrize(
    "messages",
    [
        [
            {"role": "assistant", "parts": [{"type": "tool_call", "id": "c1", "name": "add", "arguments": {"a": 1}}]},
            {"role": "user", "parts": [{"type": "tool_call_response", "id": "c1", "response": 2}]},
        ],
        [
            {"role": "assistant", "tool_calls": [{"id": "c1", "function": {"name": "add", "arguments": '{"a":1}'}}]},
            {"role": "tool", "tool_call_id": "c1", "content": "2"},
        ],
        [
            {"type": "function_call", "id": "fc", "call_id": "c1", "name": "add", "arguments": '{"a":1}'},
            {"type": "function_call_output", "call_id": "c1", "output": "2"},
        ],
        [
            {"role": "assistant", "content": [{"toolUse": {"toolUseId": "c1", "name": "add", "input": {"a": 1}}}]},
            {"role": "user", "content": [{"toolResult": {"toolUseId": "c1", "content": [{"text": "2"}]}}]},
        ],
        [
            {"role": "model", "parts": [{"functionCall": {"id": "c1", "name": "add", "args": {"a": 1}}}]},
            {"role": "user", "parts": [{"functionResponse": {"id": "c1", "response": "2"}}]},
        ],
        [
            {"type": "ai", "data": {"content": "", "tool_calls": [{"id": "c1", "name": "add", "args": {"a": 1}}]}},
            {"lc": 1, "id": ["langchain", "ToolMessage"], "kwargs": {"content": "2", "tool_call_id": "c1"}},
        ],
    ],
    ids=["conventions", "openai", "responses", "bedrock", "gemini", "langchain"],
)
def test_a_tool_loop_has_one_shape(messages):
    assert input_of(messages) == LOOP


def test_reasoning_is_kept_apart_and_an_unknown_part_is_not_lost():
    parts = [{"type": "thinking", "thinking": "Hmm"}, {"type": "text", "text": "Yes"}, {"type": "cite", "page": 3}]
    assert input_of([{"role": "assistant", "content": parts}]) == [
        {"role": "assistant", "content": 'Yes\n{"type":"cite","page":3}', "reasoning": "Hmm"}
    ]


def test_messages_that_the_sdk_cut_short_are_kept_as_text():
    cut = '[{"role": "user", "parts": [{"type": "text", "content": "A long'
    assert normalised({"gen_ai.input.messages": cut}).text.input == [{"role": "user", "content": cut}]


def test_a_long_flattened_chat_keeps_its_order():
    attributes = {"openinference.span.kind": "LLM"}
    for number in random.Random(1).sample(range(3000), 3000):
        attributes[f"llm.input_messages.{number}.message.role"] = "user"
        attributes[f"llm.input_messages.{number}.message.content"] = str(number)
    text = normalised(attributes).text
    assert [message["content"] for message in text.input] == [str(number) for number in range(3000)]
    assert text.attributes is None


@pytest.mark.parametrize("encoding", ["protobuf", "json"])
def test_an_inline_image_goes_while_text_and_tokens_stay(encoding):
    read = read_one(chat_span(prompt=f"describe this data:image/png;base64,{IMAGE * 50} please"), encoding=encoding)
    assert read.text.input == [{"role": "user", "content": "describe this [image/png: 1500016 bytes] please"}]
    assert read.tokens.input == 100


@pytest.mark.parametrize(
    ("part", "marker"),
    [
        ({"type": "image_url", "image_url": {"url": DATA_URI}}, "[image: image/png]"),
        (
            {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}},
            "[image: https://example.com/a.png]",
        ),
        (
            {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}},
            "[image: image/png]",
        ),
        ({"type": "input_audio", "input_audio": {"data": IMAGE, "format": "wav"}}, "[audio: wav]"),
        ({"type": "blob", "modality": "audio", "mime_type": "audio/mp3", "content": IMAGE}, "[audio: audio/mp3]"),
    ],
    ids=range(5),
)
def test_a_media_part_becomes_a_marker(part, marker):
    [message] = input_of([{"role": "user", "content": [{"type": "text", "text": "Look"}, part]}])
    assert message["content"] == f"Look\n{marker}"


@pytest.mark.parametrize(
    "value",
    [
        IMAGE,
        "data:image/gif;base64,R0lGODlhAQABAAAAACw=",
        base64.encodebytes(base64.b64decode(IMAGE)).decode(),
        base64.urlsafe_b64encode(base64.b64decode(IMAGE)).decode(),
        json.dumps({"result": json.dumps({"shot": IMAGE}).replace("/", "\\/")}),
        json.dumps({"data": "A" * 5000}),
        repr({"url": DATA_URI}),
        VECTOR,
        json.dumps({"query": VECTOR}),
        f"searching for {VECTOR}",
    ],
    ids=range(10),
)
def test_base64_and_vectors_go_wherever_they_are(value):
    read = normalised({"anything": value})
    assert len(text_json(read)) < 150
    assert " bytes]" in text_json(read) or "[vector: 384 numbers]" in text_json(read)


def test_json_that_held_media_is_still_json():
    stored = normalised({"anything": json.dumps({"query": VECTOR, "n": 2})}).text.attributes["anything"]
    assert json.loads(stored) == {"query": "[vector: 384 numbers]", "n": 2}


@pytest.mark.parametrize(
    "text",
    ["ACGT" * 1000, "-" * 3000, "0a1b" * 1000, json.dumps("漢字" * 1000), json.dumps([19.99] * 400), "Word1\n" * 900],
    ids=["gene", "rule", "hex", "escaped", "prices", "lines"],
)
def test_long_text_that_is_not_media_stays(text):
    assert normalised({"anything": text}).text.attributes == {"anything": text}
