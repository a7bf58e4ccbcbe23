"""On what real libraries sent, exactly the planted values go."""

import pytest
from google.protobuf.message import Message
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.otlp import captures
from tests.support.redaction import redactor

CAPTURES = captures()
PLANTED = {value for capture in CAPTURES for trace in capture.traces for value in trace.get("pii", [])}


def strings_in(message):
    for field, value in message.ListFields():
        for item in value if field.is_repeated else [value]:
            if isinstance(item, Message):
                yield from strings_in(item)
            elif isinstance(item, str):
                yield item


def texts_of(request):
    if request.encoding == "json":
        return [request.body.decode()]
    kind = ExportLogsServiceRequest if request.signal == "logs" else ExportTraceServiceRequest
    return strings_in(kind.FromString(request.body))


@pytest.mark.parametrize("capture", CAPTURES, ids=lambda capture: capture.name)
def test_planted_values_go_and_nothing_else_does(capture):
    texts = sorted({text for request in capture.requests for text in texts_of(request)})
    for text, analysis in zip(texts, redactor().analyse(texts), strict=True):
        assert not [value for value in PLANTED if value in analysis.text]
        found = {text[start:end] for start, end, _ in analysis.findings}
        assert found <= PLANTED | {"returns.desk@example.com"}
