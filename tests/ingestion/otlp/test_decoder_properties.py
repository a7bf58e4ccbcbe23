import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanloom_ingestion.otlp import read_request
from tests.support.otlp import any_value, captures, encode, event, parse, span, trace_request, transcode
from tests.support.reading import check_survives

REQUESTS = [request for capture in captures() for request in capture.requests]
ODD_VALUES = [
    *(None, True, 0, -1, 2**63 - 1, 0.5, float("nan"), "", "x", '"', '"\\ud83d"', "[", "{}", "[[]]", "text", "tool"),
    *([], [None], [[]], [{}], ["user", None], [1.5], {}, {"type": []}, {"role": {}}, {"content": [1]}, {"text": 1}),
]

scalars = st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats() | st.text() | st.binary()
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8)


def test_both_encodings_of_every_capture_read_alike():
    for request in REQUESTS:
        from_protobuf = read_request(transcode(request, "protobuf"), request.signal, "protobuf")
        assert read_request(transcode(request, "json"), request.signal, "json") == from_protobuf


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.dictionaries(st.text(), values, max_size=4), st.text())
def test_both_encodings_of_any_values_read_alike(attributes, name):
    spans = [span(name, attributes, events=[event(name, attributes)])]
    from_protobuf, from_json = (
        check_survives(trace_request(spans, encoding=encoding), "traces", encoding) for encoding in ("protobuf", "json")
    )
    assert len(from_protobuf.batch.spans) == 1
    assert from_json == from_protobuf


@pytest.mark.parametrize("encoding", ["protobuf", "json"])
def test_damaged_bytes_are_refused_or_read_safely(encoding):
    rng = random.Random(1)
    read = 0
    for request in rng.sample(REQUESTS, 60):
        whole = transcode(request, encoding)
        for _ in range(10):
            body = bytearray(whole)
            for _ in range(rng.randint(1, 4)):
                body[rng.randrange(len(body))] = rng.randrange(256)
            end = rng.randrange(len(body)) if rng.random() < 0.1 else None
            read += check_survives(bytes(body[:end]), request.signal, encoding) is not None
    assert 0 < read < 600


def with_odd_value(value, rng):
    """Replaces one node, which may lie inside a string of JSON."""
    if isinstance(value, str) and value[:1] in "[{" and rng.random() < 0.9:
        try:
            return json.dumps(with_odd_value(json.loads(value), rng))
        except ValueError:
            return value.replace("'", rng.choice(["", "\\", '"']), 1)
    if isinstance(value, dict | list) and value and rng.random() < 0.85:
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value[key] = with_odd_value(value[key], rng)
        return value
    return json.loads(json.dumps(rng.choice(ODD_VALUES)))


def attribute_lists(message):
    for field, value in message.ListFields():
        if field.name == "attributes":
            yield value
        elif field.message_type and field.is_repeated:
            for child in value:
                yield from attribute_lists(child)


def odd_request(request, rng):
    message = parse(request)
    for attributes in attribute_lists(message):
        for pair in attributes:
            if rng.random() < (0.7 if pair.value.string_value[:1] in ("[", "{") else 0.1):
                pair.value.CopyFrom(any_value(with_odd_value(pair.value.string_value, rng)))
    return encode(message, "protobuf")


def test_values_of_the_wrong_type_lose_no_span():
    rng = random.Random(2)
    for request in REQUESTS:
        intact = read_request(request.body, request.signal, request.encoding)
        for _ in range(3):
            assert check_survives(odd_request(request, rng), request.signal, "protobuf").rejected == intact.rejected
