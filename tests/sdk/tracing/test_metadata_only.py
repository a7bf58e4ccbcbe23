import pytest
from opentelemetry import trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider

import spanloom

SECRET = "zebracorn"


def test_no_text_leaves_the_process_whichever_library_recorded_it(collector):
    provider = TracerProvider(resource=Resource({"process.command_line": SECRET}), shutdown_on_exit=False)
    settings = {"url": collector.url, "key": "k", "instrument": False, "tracer_provider": provider}
    spanloom.init("shop", metadata_only=True, **settings)
    spanloom.init("till", **settings)  # a later call that says nothing about it

    @spanloom.observe(kind="llm", model="small")
    def ask(prompt):
        spanloom.score("tone", 0.5, comment=SECRET)
        spanloom.capture("questions", SECRET)
        spanloom.current_step().record(usage={"prompt_tokens": 12, "note": SECRET}, attributes={"own": SECRET})
        yield SECRET
        raise ValueError(SECRET)

    with pytest.raises(ValueError, match=SECRET):
        list(ask(SECRET))
    attributes = {"gen_ai.usage.input_tokens": 9, "gen_ai.usage.note": SECRET, SECRET: 1, "card": 4111111111111111}
    link = trace.Link(trace.SpanContext(1, 1, False), {"why": SECRET})
    span = provider.get_tracer("library").start_span(f"What is a {SECRET}?", attributes=attributes, links=[link])
    span.add_event(SECRET)
    span.record_exception(KeyError(SECRET))
    span.set_status(trace.StatusCode.ERROR, SECRET)
    span.end()

    assert spanloom.flush()
    assert [path for path, _ in collector.attempts] == ["/v1/traces", "/v1/logs"]
    assert not any(SECRET.encode() in body for _, body in collector.attempts)
    own, other = ({pair.key: pair.value for pair in span.attributes} for span in collector.spans)
    assert own["spanloom.usage"].string_value == '{"prompt_tokens": 12}'
    assert (own["gen_ai.request.model"].string_value, own["error.type"].string_value) == ("small", "ValueError")
    assert list(other) == ["gen_ai.usage.input_tokens"]


def test_the_environment_cannot_be_overruled(start, collector, monkeypatch):
    monkeypatch.setenv("SPANLOOM_METADATA_ONLY", "true")
    start(metadata_only=False).start_span("call", attributes={"prompt": SECRET}).end()
    assert spanloom.flush()
    assert [list(span.attributes) for span in collector.spans] == [[]]
