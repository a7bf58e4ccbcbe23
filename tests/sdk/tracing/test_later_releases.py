"""The SDK reads private fields of other libraries, which any release may rename."""

from types import SimpleNamespace

from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.trace import SpanContext, TraceFlags
from opentelemetry.util.genai import stream

import spanloom
from spanloom._export.provider import Processor
from spanloom._instrument import _watch_genai_streams


def test_a_span_with_only_public_fields_is_stamped_and_kept(spanloom_spans):
    ids = SpanContext(1, 1, False, TraceFlags(TraceFlags.SAMPLED))
    real = ReadableSpan("call", ids, start_time=1, end_time=2)
    span = SimpleNamespace(
        **{name: getattr(real, name) for name, kind in vars(ReadableSpan).items() if is_field(name, kind)}
    )
    span.attributes = {}
    span.set_attributes = span.attributes.update
    with spanloom.context(user="ada"):
        Processor().on_start(span)
    Processor().on_end(span)
    assert dict(spanloom_spans.span("call").attributes) == {"spanloom.user": "ada"}


def is_field(name, kind):
    return isinstance(kind, property) and name != "instrumentation_info"  # which is deprecated


def test_a_stream_wrapper_with_other_arguments_still_works(monkeypatch):
    class Later:
        def _bind_stream(self, source, *, eager):
            return source, eager

        def __del__(self):
            pass

    monkeypatch.setattr(stream, "SyncStreamWrapper", Later)
    monkeypatch.setattr(stream, "AsyncStreamWrapper", Later)
    _watch_genai_streams.__wrapped__()
    assert Later()._bind_stream("chunks", eager=True) == ("chunks", True)
