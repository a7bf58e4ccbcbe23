import asyncio
import contextvars
import gc
import inspect
import json

import pytest
from opentelemetry import trace

import spanloom

CHUNKS = ["a", "b", "c", "d", "e"]


@spanloom.observe(kind="llm", model="small")
def stream():
    yield from CHUNKS
    spanloom.current_step().record(input_tokens=3, output_tokens=5)


@spanloom.observe("stream", kind="llm", model="small")
async def async_stream(pause=0):
    try:
        for chunk in CHUNKS:
            yield chunk
            await asyncio.sleep(pause)
    finally:
        await asyncio.sleep(0)


def leave_by_break():
    for _ in stream():
        break


def leave_by_close():
    chunks = stream()
    next(chunks)
    chunks.close()
    return chunks


def leave_in_a_cycle():
    held = [stream()]
    held.append(held)
    next(held[0])
    del held
    gc.collect(1)


def leave_until_shutdown():
    chunks = stream()
    next(chunks)
    spanloom.shutdown()
    return chunks


async def leave_by_async_break():
    async for _ in async_stream():
        break
    for _ in range(5):  # the loop closes it in a task of its own
        await asyncio.sleep(0)


async def leave_by_aclose():
    chunks = async_stream()
    await anext(chunks)
    await chunks.aclose()


async def leave_until_the_loop_ends():
    chunks = async_stream()
    await anext(chunks)
    return chunks


async def leave_by_cancelling():
    chunks = async_stream(pause=60)
    await anext(chunks)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(anext(chunks), 0.01)


@pytest.mark.parametrize("leave", [function for name, function in list(globals().items()) if name.startswith("leave_")])
def test_a_stream_left_early_gives_one_span_with_its_partial_output_and_no_usage(spanloom_spans, caplog, leave):
    kept = asyncio.run(leave()) if inspect.iscoroutinefunction(leave) else leave()
    (span,) = spanloom_spans.spans
    assert json.loads(span.attributes["gen_ai.output.messages"])[0]["parts"] == [{"type": "text", "content": "a"}]
    assert not [key for key in span.attributes if "usage" in key]
    assert span.status.is_ok
    del kept
    assert (len(spanloom_spans.spans), caplog.records) == (1, [])


def test_a_finished_stream_has_its_whole_output_and_an_unstarted_one_no_span(spanloom_spans):
    stream().close()
    assert list(stream()) == CHUNKS
    (span,) = spanloom_spans.spans
    assert "abcde" in span.attributes["gen_ai.output.messages"]
    assert span.attributes["gen_ai.usage.output_tokens"] == 5


def test_frameworks_still_see_generator_functions():
    class Bot:
        @spanloom.observe
        def reply(self, text):
            yield text

    assert inspect.isgeneratorfunction(stream)
    assert inspect.isasyncgenfunction(async_stream)
    assert inspect.isgeneratorfunction(Bot().reply)
    assert list(inspect.signature(Bot().reply).parameters) == ["text"]
    assert list(Bot().reply("hi")) == ["hi"]


def test_send_throw_and_return_reach_the_generator(spanloom_spans):
    @spanloom.observe
    def echo():
        try:
            yield (yield "ready")
        except KeyError:
            yield "caught"
        return "done"

    run = echo()
    assert [next(run), run.send("sent"), run.throw(KeyError())] == ["ready", "sent", "caught"]
    with pytest.raises(StopIteration, match="done"):
        next(run)
    run, error = echo(), ValueError()
    next(run)
    with pytest.raises(ValueError) as caught:  # noqa: PT011
        run.throw(error)
    assert caught.value is error
    assert [span.status.is_ok for span in spanloom_spans.spans] == [True, False]


def test_asend_and_athrow_reach_the_async_generator(spanloom_spans):
    @spanloom.observe
    async def echo():
        try:
            yield (yield "ready")
        except KeyError:
            yield "caught"
        raise LookupError

    async def talk():
        run = echo()
        said = [await anext(run), await run.asend("sent"), await run.athrow(KeyError())]
        assert not trace.get_current_span().is_recording()
        with pytest.raises(LookupError):
            await anext(run)
        return said

    assert asyncio.run(talk()) == ["ready", "sent", "caught"]
    assert spanloom_spans.span("echo").attributes["error.type"] == "LookupError"


def test_a_generator_keeps_the_context_of_its_call_and_shares_none_with_its_consumer(spanloom_spans, caplog):
    @spanloom.observe
    def produce():
        with spanloom.context(team="inner"), spanloom.step("across"):
            yield 1
            with spanloom.step("later"):
                yield 2

    with spanloom.context(user="pat"), spanloom.step("handler"):
        chunks = produce()
    next(chunks)
    with spanloom.step("consumer"):
        pass
    assert contextvars.Context().run(list, chunks) == [2]  # as a server's thread pool reads it

    span = spanloom_spans.span
    for child, parent in [("later", "across"), ("across", "produce"), ("produce", "handler")]:
        assert span(child).parent.span_id == span(parent).context.span_id
    assert dict(span("later").attributes) == {"spanloom.user": "pat", "spanloom.team": "inner"}
    assert (span("consumer").parent, dict(span("consumer").attributes), caplog.records) == (None, {}, [])


def test_a_block_in_a_plain_generator_ends_with_its_partial_output(spanloom_spans):
    def produce():
        with spanloom.llm("small") as call:
            for chunk in CHUNKS:
                call.append(chunk)
                yield chunk

    for _ in produce():
        break
    assert '"a"' in spanloom_spans.span("chat small").attributes["gen_ai.output.messages"]
    assert spanloom.current_trace_id() is None


@pytest.mark.parametrize(("size", "count", "length"), [(1, 25_000, 25_000), (10**5, 50, 10**6 + len("[cut]"))])
def test_a_long_stream_is_kept_whole_up_to_the_limit(spanloom_spans, size, count, length):
    with spanloom.step("long") as step:
        for _ in range(count):
            step.append("a" * size)
    assert len(spanloom_spans.span("long").attributes["output.value"]) == length
