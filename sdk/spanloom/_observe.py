"""The decorator."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, overload

from spanloom._conventions import CONVENTIONS, Kind
from spanloom._generators import GeneratorFunction
from spanloom._quiet import silently, warn_once
from spanloom._steps import Step

F = TypeVar("F", bound=Callable[..., Any])


@overload
def observe(function: F, /) -> F: ...
@overload
def observe(
    name: str | None = None,
    *,
    kind: Kind = "step",
    model: str | None = None,
    provider: str | None = None,
    record_input: bool = True,
    record_output: bool = True,
) -> Callable[[F], F]: ...
def observe(
    name: Any = None,
    *,
    kind: Kind = "step",
    model: str | None = None,
    provider: str | None = None,
    record_input: bool = True,
    record_output: bool = True,
) -> Any:
    """Make each call of a function, coroutine, generator or async generator a step.

    Args:
        name: The step's name. By default the function's.
        kind: `llm`, `embedding`, `retrieval`, `tool`, `agent` or `step`.
        model: For a model call. By default the function's argument `model`.
        provider: For a model call, such as `openai`.
        record_input: Whether to record the arguments.
        record_output: Whether to record what is returned or yielded.
    """
    if kind not in CONVENTIONS:
        warn_once(f"Spanloom knows no kind {kind!r}, and takes it for 'step'. It knows {', '.join(CONVENTIONS)}.")
        kind = "step"

    def decorate(function: Any) -> Any:
        if isinstance(function, staticmethod | classmethod):
            return type(function)(decorate(function.__func__))
        if isinstance(function, type) or not callable(function):
            warn_once("Spanloom observes only functions. Put @observe on a class's methods, and below @property.")
            return function
        title = name if isinstance(name, str) else getattr(function, "__name__", type(function).__name__)
        return _wrap(function, _Steps(function, kind, title, model, provider, record_input).new, record_output)

    return decorate if name is None or isinstance(name, str) else decorate(name)


class _Steps:
    """Makes the step of each call. The signature is read once, as binding it at every call costs more than a span."""

    def __init__(
        self, function: Any, kind: Kind, name: str, model: str | None, provider: str | None, record_input: bool
    ) -> None:
        self._kind, self._name, self._model, self._provider = kind, name, model, provider
        self._convention = CONVENTIONS[kind]
        self._record_input = record_input
        self._positional: list[str] = []
        with silently():  # built-in functions may have no signature
            parameters = inspect.signature(function).parameters
            self._positional = [p.name for p in parameters.values() if p.kind <= p.POSITIONAL_OR_KEYWORD]
            if self._convention.is_model_call and "model" in parameters and type(parameters["model"].default) is str:
                self._model = model or parameters["model"].default
        self._is_method = self._positional[:1] in (["self"], ["cls"])

    def new(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Step:
        arguments = dict(zip(self._positional, args))  # noqa: B905  lengths differ, and `strict=` slows the call
        if self._is_method:
            arguments.pop(self._positional[0], None)
        if len(args) > len(self._positional):
            arguments["args"] = args[len(self._positional) :]
        arguments |= kwargs
        model = self._model
        if self._convention.is_model_call and type(arguments.get("model")) is str:
            model = arguments.pop("model")
        given: object = arguments if self._record_input and arguments else None
        if given and self._convention.main_arguments:
            given = arguments.popitem()[1] if len(arguments) == 1 else self._main_argument(arguments)
        return Step(self._kind, self._name, given, model, self._provider)

    def _main_argument(self, arguments: dict[str, Any]) -> object:
        if "system" in arguments:  # then the platform reads them as a provider's request
            return arguments
        return next((arguments[name] for name in self._convention.main_arguments if name in arguments), arguments)


def _wrap(function: Any, new_step: Callable[..., Step], record_output: bool) -> Any:
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        return GeneratorFunction(function, new_step, record_output, inspect.isasyncgenfunction(function))

    @functools.wraps(function)
    async def awaited(*args: Any, **kwargs: Any) -> Any:
        with new_step(args, kwargs) as step:
            result = await function(*args, **kwargs)
            step._returned(result, record_output)
            return result

    @functools.wraps(function)
    def called(*args: Any, **kwargs: Any) -> Any:
        with new_step(args, kwargs) as step:
            result = function(*args, **kwargs)
            step._returned(result, record_output)
            return result

    is_async = inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)
    return awaited if is_async else called
