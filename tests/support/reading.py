"""Shortcuts for the tests of OTLP decoding and of the dialects."""

import json

import msgspec

from spanloom_ingestion.otlp import Reading, UndecodableError, read_request
from tests.support.otlp import capture, span, trace_request


def read_spans(spans, *, encoding="protobuf", **request_options):
    return read_request(trace_request(spans, encoding=encoding, **request_options), "traces", encoding)


def read_one(message, **request_options):
    reading = read_spans([message], **request_options)
    assert reading.reason == ""
    return reading.batch.spans[0]


def normalised(attributes, *, name="step", events=(), **request_options):
    """The span that these attributes give. Wrap a value in `json.dumps` where the library sends JSON text."""
    return read_one(span(name, attributes, events=events), **request_options)


def captured_batches(name):
    return [read_request(request.body, request.signal, request.encoding).batch for request in capture(name).requests]


def captured_spans(name, scenario):
    trace_ids = {trace["trace_id"] for trace in capture(name).traces if trace["scenario"] == scenario}
    spans = [span for batch in captured_batches(name) for span in batch.spans if span.trace_id.hex() in trace_ids]
    return sorted(spans, key=lambda span: span.start_ns)


def text_json(span):
    return json.dumps(msgspec.to_builtins(span.text), ensure_ascii=False)


def check_survives(body, signal, encoding):
    """Whatever the body, it is refused with a reason or gives values that every later stage can hold."""
    try:
        reading = read_request(body, signal, encoding)
    except UndecodableError:
        return None
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(reading), type=Reading) == reading
    assert msgspec.json.decode(msgspec.json.encode(reading), type=Reading) == reading
    assert bool(reading.rejected) == bool(reading.reason)
    for tokens in (read.tokens for read in reading.batch.spans if read.tokens):
        counts = msgspec.structs.astuple(tokens)
        assert all(0 <= count < 2**32 for count in counts if count is not None)
    return reading
