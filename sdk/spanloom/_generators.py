"""Generators as steps. The step is current only while the generator's own code runs."""

from __future__ import annotations

import functools
import sys
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from types import MethodType
from typing import Any

from opentelemetry import context as otel_context

from spanloom._context import used_prompt
from spanloom._steps import Step
from spanloom._streams import end_at_exit


class GeneratorFunction:
    """Notes the context of the call, as a web server reads a stream after the handler that made it has returned.

    A real generator function cannot, since none of it runs at the call. Frameworks ask `inspect` whether they have one,
    so this shows the original's code.
    """

    def __init__(self, function: Any, new_step: Callable[..., Step], records_output: bool, is_async: bool) -> None:
        functools.update_wrapper(self, function)
        for name in ("__code__", "__defaults__", "__kwdefaults__", "__globals__"):
            setattr(self, name, getattr(function, name, None))
        self._function, self._new_step, self._records_output = function, new_step, records_output
        self._follow = _follow_async if is_async else _follow

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._follow(self._function(*args, **kwargs), _Run(self._new_step(args, kwargs), self._records_output))

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> str:
        return str(self._function.__qualname__)


class _Run:
    """As a context manager, it swaps the consumer's context for the generator's."""

    def __init__(self, step: Step, records_output: bool) -> None:
        self.step = step
        self._records_output = records_output
        self._context, self._prompt = otel_context.get_current(), used_prompt.get()

    def start(self) -> None:
        with self:
            otel_context.attach(self.step._start(otel_context.get_current()))
        end_at_exit(self.step, Step._end)

    def note(self, item: object) -> None:
        self.step._yielded(item, self._records_output)

    def __enter__(self) -> None:
        context, prompt = self._context, self._prompt
        self._context, self._prompt = otel_context.get_current(), used_prompt.get()
        otel_context.attach(context)
        used_prompt.set(prompt)

    def __exit__(self, *_: object) -> None:
        self.__enter__()  # swaps them back


def _follow(generator: Generator[Any, Any, Any], run: _Run) -> Generator[Any, Any, Any]:
    run.start()
    resume: Callable[[Any], Any] = generator.send
    given: Any = None
    try:
        while True:
            with run:
                item = resume(given)
            run.note(item)
            try:
                resume, given = generator.send, (yield item)
            except BaseException as thrown:  # GeneratorExit too: the generator decides what it means
                resume, given = generator.throw, thrown
    except StopIteration as stop:
        return stop.value
    except BaseException as error:
        run.step._end(error)
        raise
    finally:
        given = None  # an exception would keep this frame alive
        run.step._end()


async def _follow_async(generator: AsyncGenerator[Any, Any], run: _Run) -> AsyncGenerator[Any, Any]:
    run.start()
    resumed = _begin_unseen(generator)
    try:
        while True:
            with run:
                item = await resumed
            run.note(item)
            try:
                resumed = generator.asend((yield item))
            except BaseException as thrown:
                resumed = generator.athrow(thrown)
    except StopAsyncIteration:
        return
    except BaseException as error:
        run.step._end(error)
        raise
    finally:
        del resumed
        run.step._end()


def _begin_unseen(generator: AsyncGenerator[Any, Any]) -> Awaitable[Any]:
    """The event loop closes each generator it has seen begin. Closing this one and its wrapper at once is an error."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda _: None)
    try:
        return generator.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)
