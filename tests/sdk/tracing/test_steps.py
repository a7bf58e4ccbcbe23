import asyncio
import dataclasses
import inspect
import json
import random
from datetime import UTC, datetime
from decimal import Decimal

import pydantic
import pytest
from opentelemetry import trace

import spanloom
from spanloom._values import MAX_CHARACTERS, snapshot, to_json


def recorded(span, key="input.value"):
    return json.loads(span.attributes[key])


def test_a_decorated_function_records_its_arguments_and_gives_its_own_result(spanloom_spans):
    result = {"total": 3}

    class Till:
        @spanloom.observe(kind="tool")
        def add(self, first, *more, unit="kg"):
            """Adds."""
            return result

    assert Till().add(1, 2, unit="g") is result
    span = spanloom_spans.span("add")
    assert recorded(span, "gen_ai.tool.call.arguments") == {"first": 1, "args": [2], "unit": "g"}
    assert recorded(span, "gen_ai.tool.call.result") == result
    assert (Till.add.__doc__, list(inspect.signature(Till.add).parameters)[1]) == ("Adds.", "first")


def test_concurrent_coroutines_keep_their_own_parents(spanloom_spans):
    @spanloom.observe
    async def answer(number):
        await asyncio.sleep(0)
        async with spanloom.retrieval(f"search {number}"):
            await asyncio.sleep(0)
        return number

    async def both():
        return await asyncio.gather(answer(1), answer(2))

    assert inspect.iscoroutinefunction(answer)
    assert asyncio.run(both()) == [1, 2]
    roots = {span.context.span_id: recorded(span)["number"] for span in spanloom_spans.spans if span.name == "answer"}
    assert [roots[spanloom_spans.span(f"search {n}").parent.span_id] for n in (1, 2)] == [1, 2]


@pytest.mark.parametrize(("error", "fails"), [(KeyError("x"), True), (KeyboardInterrupt(), False)])
def test_the_apps_exception_passes_through_unchanged(spanloom_spans, error, fails):
    @spanloom.observe
    def work():
        raise error

    with pytest.raises(type(error)) as caught:
        work()
    assert caught.value is error
    assert (error.__cause__, error.__context__) == (None, None)
    assert spanloom_spans.span("work").status.is_ok is not fails
    assert not trace.get_current_span().get_span_context().is_valid


def test_faults_of_the_sdk_and_of_unprintable_exceptions_never_reach_the_app(spanloom_spans, monkeypatch, caplog):
    class UnprintableError(Exception):
        def __str__(self):
            raise RuntimeError

    with pytest.raises(UnprintableError), spanloom.step("odd"):
        raise UnprintableError
    assert not spanloom_spans.span("odd").status.is_ok

    monkeypatch.setattr(spanloom._runtime, "tracer", None)
    assert spanloom.observe(lambda: 5)() == 5
    assert {record.levelname for record in caplog.records} == {"DEBUG"}
    caplog.clear()


def test_values_are_recorded_as_they_were_when_given(spanloom_spans):
    messages, answer = [{"role": "user", "content": "Hi"}], ["one"]
    with spanloom.llm("small", messages), spanloom.step("inner") as step:
        messages.append({"role": "assistant", "content": "Hello"})
        step.record(output=answer)
        answer.clear()
    assert recorded(spanloom_spans.span("chat small"), "gen_ai.input.messages") == [
        {"role": "user", "parts": [{"type": "text", "content": "Hi"}]}
    ]
    assert recorded(spanloom_spans.span("inner"), "output.value") == ["one"]


def test_awkward_values_become_json_without_being_used_up_or_shown():
    class Client:
        def __repr__(self):
            raise AssertionError

    class Order(pydantic.BaseModel):
        price: Decimal
        token: str = pydantic.Field(repr=False)

    @dataclasses.dataclass
    class Login:
        name: str
        password: str = dataclasses.field(repr=False)

    rows, loop = iter([1]), []
    loop.append(loop)
    value = [Client(), rows, loop, Order(price="1.10", token="s"), Login("a", "s"), {(1, 2): b"xyz"}, 10**5000]
    value += [datetime(2026, 1, 1, tzinfo=UTC), "\ud83d"]
    assert json.loads(to_json(snapshot(value))) == [
        *("<Client>", "<list_iterator>", ["[cut]"], {"price": "1.10"}, {"name": "a"}, {"[1, 2]": "[3 bytes]"}),
        *("<int>", "2026-01-01 00:00:00+00:00", "\ud83d"),
    ]
    assert list(rows) == [1]


def test_huge_deep_and_exploding_values_are_cut():
    deep = exploding = ["x"]
    for _ in range(5000):
        deep, exploding = [deep], [exploding] * 10
    for value in (deep, exploding, [0] * 10**6, "x" * 10**7, {"x" * 10**7: 1}):
        text = to_json(snapshot(value))
        assert "[cut]" in text
        assert len(text) < MAX_CHARACTERS + 100
    assert snapshot(["x" * 10**7, "the question"])[1] == "the question"


def test_plain_json_is_recorded_exactly():
    rng = random.Random(7)

    def value(depth):
        if depth and rng.random() < 0.7:
            items = [value(depth - 1) for _ in range(rng.randrange(4))]
            return rng.choice([items, {f"é{n}": item for n, item in enumerate(items)}, [items, items]])
        return rng.choice([None, True, rng.random(), rng.getrandbits(80), 'a"\n😀', ""])

    for plain in (value(4) for _ in range(200)):
        assert json.loads(to_json(snapshot(plain))) == plain


def test_input_and_output_can_be_left_out_or_replaced(spanloom_spans):
    @spanloom.observe("login", record_input=False)
    def check(password):
        spanloom.current_step().record(output="accepted")
        return password

    check("hunter2")
    assert dict(spanloom_spans.span("login").attributes) == {"output.value": "accepted"}


def test_an_inline_image_leaves_room_for_the_text_after_it():
    question = "Describe this. " * 100
    assert snapshot(["data:image/png;base64," + "A" * 2**21] * 3 + [question])[-1] == question


def test_what_is_no_function_is_left_as_it_is(caplog):
    for thing in (dict, property(len)):
        assert spanloom.observe(thing) is thing
    assert len(caplog.records) == 1
