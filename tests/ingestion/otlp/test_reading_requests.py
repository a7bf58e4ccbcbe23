import json

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from spanloom_ingestion.dialects.values import MAX_DEPTH, MAX_ENTRIES
from spanloom_ingestion.otlp import UndecodableError, read_request
from spanloom_ingestion.otlp.reader import MAX_DELIMITERS, MAX_RECORDS
from tests.support.otlp import chat_span, event, span, trace_request
from tests.support.reading import normalised, read_one, read_spans

START = 1_790_000_000_123_456_789
both_encodings = pytest.mark.parametrize("encoding", ["protobuf", "json"])


def json_body(*changes):
    """One span for each dict of changes to a minimal one."""
    minimal = {"traceId": "AB" * 16, "spanId": "CD" * 8, "startTimeUnixNano": str(START), "endTimeUnixNano": START + 1}
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [minimal | each for each in changes]}]}]}).encode()


def read_json(*changes):
    return read_request(json_body(*changes), "traces", "json")


def json_attributes(values):
    return {"attributes": [{"key": key, "value": value} for key, value in values.items()]}


def test_json_ids_are_hex_in_any_case_also_in_links():
    [read] = read_json({"parentSpanId": "eF" * 8, "links": [{"traceId": "1A" * 16, "spanId": "2b" * 8}]}).batch.spans
    assert (read.trace_id, read.span_id, read.parent_id) == (b"\xab" * 16, b"\xcd" * 8, b"\xef" * 8)
    assert read.text.links == [{"trace_id": "1a" * 16, "span_id": "2b" * 8, "attributes": {}}]


def test_json_integers_may_be_strings_or_numbers():
    usage = {"gen_ai.usage.input_tokens": {"intValue": "42"}, "gen_ai.usage.output_tokens": {"intValue": 8}}
    [read] = read_json(json_attributes(usage)).batch.spans
    assert (read.tokens.input, read.tokens.output) == (42, 8)


@pytest.mark.parametrize("written", [f'"{START}"', str(START), "1.790000000123456789e18", '"1.790000000123456789e18"'])
def test_json_times_never_pass_through_a_float(written):
    body = json_body({}).replace(f'"{START}"'.encode(), written.encode())
    assert read_request(body, "traces", "json").batch.spans[0].start_ns == START


@pytest.mark.parametrize(("code", "failed"), [(2, True), ("STATUS_CODE_ERROR", True), (1, False), (None, False)])
def test_json_enums_may_be_numbers_or_names(code, failed):
    assert read_json({"kind": "SPAN_KIND_CLIENT", "status": {"code": code}}).batch.spans[0].failed is failed


def test_json_nulls_unknown_fields_and_a_byte_order_mark_are_ignored():
    body = json_body({"future": {"a": [1]}, "attributes": None, "events": None, "status": None, "parentSpanId": None})
    assert read_request(b"\xef\xbb\xbf" + body, "traces", "json") == read_json({})


def test_half_an_emoji_is_replaced_and_loses_no_neighbour():
    texts = ["whole 😀", "ok \ud83d", "last"]
    reading = read_json(*(json_attributes({"output.value": {"stringValue": text}}) for text in texts))
    assert [read.text.output for read in reading.batch.spans] == ["whole 😀", "ok \ufffd", "last"]


def test_half_an_emoji_and_nan_inside_a_json_string_are_repaired():
    assert normalised({"input.value": '{"a": "ok \\ud83d", "b": NaN}'}).text.input == {"a": "ok \ufffd", "b": "NaN"}
    assert read_one(chat_span(prompt="ok \ud83d")).text.input == [{"role": "user", "content": "ok \ufffd"}]


@both_encodings
def test_invalid_utf8_is_replaced_and_loses_no_neighbour(encoding):
    spans = [span("a#b", {"k#": "v#", "list": ["w#"]}), span("neighbour")]
    body = trace_request(spans, encoding=encoding)
    for clean in (b"a#b", b"k#", b"v#", b"w#"):
        body = body.replace(clean, clean.replace(b"#", b"\xff"), 1)
    first, second = read_request(body, "traces", encoding).batch.spans
    assert (first.name, second.name) == ("a\ufffdb", "neighbour")
    assert first.text.attributes == {"k\ufffd": "v\ufffd", "list": ["w\ufffd"]}


@both_encodings
def test_awkward_values_become_plain_json(encoding):
    sent = {"nul": "a\0b", "nan": float("nan"), "low": float("-inf"), "text": b"caf\xc3\xa9", "blob": b"\xff\xfe"}
    falsy = {"none": None, "zero": 0, "no": False, "empty": "", "nested": {"list": []}}
    assert normalised(sent | falsy, encoding=encoding).text.attributes == falsy | {
        "nul": "a\0b",
        "nan": "NaN",
        "low": "-Infinity",
        "text": "café",
        "blob": "[binary data: 2 bytes]",
    }


BAD_SPANS = {
    "short trace id": (lambda: span(trace_id=b"12345678"), "trace id"),
    "zero trace id": (lambda: span(trace_id=bytes(16)), "trace id"),
    "no span id": (lambda: span(span_id=b""), "span id"),
    "zero span id": (lambda: span(span_id=bytes(8)), "span id"),
    "short parent id": (lambda: span(parent=b"123"), "parent span id"),
    "no time": (lambda: span(start=0, seconds=0), "nanoseconds"),
    "milliseconds": (lambda: span(start=START // 10**6), "nanoseconds"),
    "far future": (lambda: span(start=2**63), "nanoseconds"),
    "endless chat": (lambda: span("secret", {"gen_ai.input.messages": json.dumps([{}] * 50_001)}), "messages"),
}


@both_encodings
@pytest.mark.parametrize("fault", BAD_SPANS)
def test_a_bad_span_is_rejected_alone(fault, encoding):
    make, reason = BAD_SPANS[fault]
    reading = read_spans([span("before"), make(), span("after")], encoding=encoding)
    assert [read.name for read in reading.batch.spans] == ["before", "after"]
    assert reading.rejected == 1
    assert reason in reading.reason
    assert "secret" not in reading.reason


@pytest.mark.parametrize("text", ["[" * 100 + "]" * 100, "[" * 10**6], ids=["deep", "bottomless"])
@pytest.mark.parametrize("key", ["output.value", "gen_ai.output.messages"])
def test_text_that_looks_like_deep_json_stays_text_and_its_call_counts(key, text):
    attributes = {"openinference.span.kind": "LLM", "llm.token_count.prompt": 7, key: text}
    [read] = read_spans([span("call", attributes)]).batch.spans
    assert read.tokens.input == 7
    assert text in str(read.text)


def test_base64_ids_in_json_are_rejected_with_their_cause():
    reading = read_json({"traceId": "q6urq6urq6urq6urq6urqw=="}, {})
    assert (len(reading.batch.spans), reading.rejected) == (1, 1)
    assert "hex" in reading.reason


def nested_protobuf(depth):
    """Built in place, as protobuf will not copy a message this deep."""
    request = ExportTraceServiceRequest.FromString(trace_request([span(), span()]))
    value = request.resource_spans[0].scope_spans[0].spans[0].attributes.add(key="deep").value
    for _ in range(depth):
        value = value.array_value.values.add()
    return request.SerializeToString()


def nested_json(depth):
    value = {}
    for _ in range(depth):
        value = {"arrayValue": {"values": [value]}}
    return json_body(json_attributes({"deep": value}), {})


@pytest.mark.parametrize(("encoding", "nested"), [("protobuf", nested_protobuf), ("json", nested_json)])
def test_a_value_nested_past_the_limit_rejects_only_its_span(encoding, nested):
    assert len(read_request(nested(MAX_DEPTH), "traces", encoding).batch.spans) == 2
    reading = read_request(nested(MAX_DEPTH + 1), "traces", encoding)
    assert len(reading.batch.spans) == 1
    assert reading.reason == "1 span(s) rejected: a value is nested more than 64 levels deep."


@pytest.mark.parametrize("entries", ["attributes", "events", "links"])
def test_a_span_with_too_many_entries_is_rejected_alone(entries):
    crowded = span()
    crowded.MergeFromString(Span(**{entries: [{}]}).SerializeToString() * (MAX_ENTRIES + 1))
    reading = read_spans([crowded, span()])
    assert len(reading.batch.spans) == 1
    assert reading.reason == f"1 span(s) rejected: it has more than 50,000 {entries}."


def test_a_request_with_too_many_spans_is_refused():
    with pytest.raises(UndecodableError, match="smaller batches"):
        read_spans([Span()] * (MAX_RECORDS + 1))


@pytest.mark.parametrize(("encoding", "value"), [("protobuf", b"\x0a\x00"), ("json", b"[")])
def test_millions_of_tiny_values_are_refused_before_they_are_parsed(encoding, value):
    with pytest.raises(UndecodableError, match="millions of separate values"):
        read_request(value * (MAX_DELIMITERS + 1), "traces", encoding)


def test_events_and_links_are_limited_across_a_request(monkeypatch):
    monkeypatch.setattr("spanloom_ingestion.otlp.reader.MAX_EVENTS_AND_LINKS", 5)
    reading = read_spans([span(events=[event("chunk")] * 3), span(events=[event("chunk")] * 3), span()])
    assert (len(reading.batch.spans), reading.rejected) == (2, 1)


def test_a_huge_resource_cannot_be_multiplied_by_many_spans():
    reading = read_spans([span()] * 200, resource={"process.command_line": "word " * 200_000})
    assert reading.rejected == 200
    assert "resource" in reading.reason


@pytest.mark.parametrize(
    ("body", "encoding", "cause"),
    [
        (b"\xff\xff\xff", "protobuf", "not an OTLP traces request in protobuf"),
        (b'{"resourceSpans": []}', "protobuf", "looks like JSON"),
        (b'{"resourceSpans": [secret', "json", "not an OTLP traces request in JSON"),
        (b'{"resourceSpans": "secret"}', "json", "resourceSpans"),
        (b"[]", "json", "Expected `object`"),
        (b'{"resource_spans": [{}]}', "json", "lowerCamelCase"),
        (b'{"resourceLogs": [{}]}', "json", "/v1/logs"),
        (b'{"a":' * 10**5, "json", "levels deep"),
    ],
    ids=range(8),
)
def test_an_undecodable_body_is_refused_with_its_cause(body, encoding, cause):
    with pytest.raises(UndecodableError, match=cause) as refusal:
        read_request(body, "traces", encoding)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(("body", "encoding"), [(b"", "protobuf"), (b"{}", "json")])
def test_an_empty_request_succeeds(body, encoding):
    reading = read_request(body, "traces", encoding)
    assert (reading.batch.spans, reading.rejected) == ([], 0)


def test_a_span_that_ends_before_it_starts_takes_no_time():
    read = read_one(span(seconds=-5))
    assert read.end_ns == read.start_ns


def test_a_span_without_text_has_none():
    read = read_one(chat_span(prompt=None, answer=None))
    assert (read.text, read.parent_id, read.app, read.scope) == (None, bytes(8), "test-app", "test")


def test_unknown_attributes_events_and_the_resource_are_kept_as_text():
    message = span("step", {"my.note": "hello"}, events=[event("retry", {"n": 2}, at=START)], error="timed out")
    text = read_one(message, resource={"host.name": "web-1"}).text
    assert text.attributes == {"my.note": "hello"}
    assert text.events == [{"name": "retry", "time": "2026-09-21T14:13:20.123456+00:00", "attributes": {"n": 2}}]
    assert (text.status_message, text.resource) == ("timed out", '{"host.name":"web-1"}')
