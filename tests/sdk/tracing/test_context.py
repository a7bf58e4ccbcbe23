import asyncio
from concurrent.futures import ThreadPoolExecutor

from opentelemetry import trace

import spanloom
from spanloom._context import use_prompt

library = trace.get_tracer("another.library")


def call(name):
    library.start_span(name).end()


def versions(captured):
    return {span.name: span.attributes.get("spanloom.prompt.version") for span in captured.spans}


def test_context_reaches_other_libraries_spans_and_the_request_around_it(spanloom_spans):
    with library.start_as_current_span("request"):
        with (
            spanloom.context(user=7, conversation="c", customer="acme", team="a", tags="x"),
            spanloom.context(team="b", tags=["y", "x"], prompt_name="p", prompt_version=2),
        ):
            call("inner")
        call("after")
    assert dict(spanloom_spans.span("inner").attributes) == {
        "spanloom.user": "7",
        "gen_ai.conversation.id": "c",
        "spanloom.customer": "acme",
        "spanloom.team": "b",
        "spanloom.tags": ("x", "y"),
        "spanloom.prompt.name": "p",
        "spanloom.prompt.version": "2",
    }
    assert spanloom_spans.span("request").attributes["spanloom.team"] == "a"
    assert versions(spanloom_spans)["request"] is None
    assert not spanloom_spans.span("after").attributes


def test_a_prompt_stamps_what_follows_in_its_trace_and_not_the_threads_next_request(spanloom_spans):
    def first_request():
        with spanloom.step("first"):
            call("before")
            with spanloom.step("build"):
                use_prompt("p", 3)
            call("after")

    with ThreadPoolExecutor(1) as pool:
        pool.submit(first_request).result()
        pool.submit(call, "second").result()
    assert versions(spanloom_spans) == {"before": None, "build": None, "after": "3", "first": None, "second": None}


def test_tasks_of_one_trace_keep_their_own_prompts(spanloom_spans):
    async def work(version):
        use_prompt("p", version)
        await asyncio.sleep(0)
        call(f"call {version}")

    @spanloom.observe
    async def request():
        await asyncio.gather(work(1), work(2))
        call("last")

    asyncio.run(request())
    assert versions(spanloom_spans) == {"call 1": "1", "call 2": "2", "last": None, "request": None}


def test_outside_any_span_a_prompt_stamps_the_next_trace_unless_that_is_a_request(spanloom_spans):
    use_prompt("p", 1)
    with spanloom.step("next"):
        call("child")
    call("later")
    use_prompt("p", 2)
    library.start_span("request", kind=trace.SpanKind.SERVER).end()
    assert versions(spanloom_spans) == {"child": "1", "next": "1", "later": None, "request": None}


def test_a_prompt_used_inside_a_model_step_stamps_that_step(spanloom_spans):
    with spanloom.llm("small"):
        use_prompt("p", 4)
    assert versions(spanloom_spans) == {"chat small": "4"}
