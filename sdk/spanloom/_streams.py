"""Ends the spans of streams that are still open at exit. Python finalises them only after the last flush."""

from __future__ import annotations

import os
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

from spanloom._quiet import silently

T = TypeVar("T")

_open: dict[int, tuple[weakref.ref[Any], Callable[[Any], object]]] = {}


def end_at_exit(stream: T, end: Callable[[T], object]) -> None:
    """`end` must do nothing to a stream that has ended."""
    key, forget = id(stream), _open.pop
    _open[key] = weakref.ref(stream, lambda _: forget(key, None)), end


def end_open_streams() -> None:
    for reference, end in reversed(_open.copy().values()):
        with silently():
            if (stream := reference()) is not None:
                end(stream)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_open.clear)  # they are the parent's to end
