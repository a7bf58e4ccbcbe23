import asyncio
import dataclasses
from concurrent.futures import ThreadPoolExecutor

import pytest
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


def test_context_is_also_an_async_block(spanloom_spans):
    async def request():
        async with spanloom.context(user="ada"), spanloom.agent("inside"):
            pass
        call("after")

    asyncio.run(request())
    assert [span.attributes.get("spanloom.user") for span in spanloom_spans.spans] == ["ada", None]


def test_a_frozen_exception_passes_through_a_context():
    @dataclasses.dataclass(frozen=True)
    class RefusedError(Exception):
        code: int

    with pytest.raises(RefusedError), spanloom.context(user="ada"):
        raise RefusedError(1)


@pytest.mark.parametrize("block", [lambda: spanloom.step("stream"), lambda: spanloom.context(team="stream")])
def test_a_block_in_a_generator_carries_no_user_into_the_work_that_finishes_it(spanloom_spans, block):
    def stream():
        with block():
            yield

    with spanloom.context(user="ada"):
        next(unfinished := stream())
    with spanloom.context(user="bo"):
        list(unfinished)
        call("next request")
    list(zip(stream(), stream(), strict=True))  # the blocks end in the order in which they began
    call("after")
    assert dict(spanloom_spans.span("next request").attributes) == {"spanloom.user": "bo"}
    assert (spanloom_spans.span("after").parent, dict(spanloom_spans.span("after").attributes)) == (None, {})


def test_an_async_generator_left_inside_its_block_does_not_outlast_the_request(spanloom_spans):
    async def stream():
        with spanloom.step("stream"):
            yield

    async def worker():
        with spanloom.context(user="ada"):
            await anext(left := stream())
            await asyncio.ensure_future(left.aclose())
        call("after")

    asyncio.run(worker())
    assert (spanloom_spans.span("after").parent, dict(spanloom_spans.span("after").attributes)) == (None, {})
