"""Copies of the application's values, taken at once and within bounds, without running more of its code than needed."""

from __future__ import annotations

import dataclasses
import json
from collections import deque
from collections.abc import Iterable
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from numbers import Integral, Real
from pathlib import PurePath
from types import MappingProxyType, SimpleNamespace
from typing import Any, TypeVar
from uuid import UUID

import msgspec

MAX_CHARACTERS = 1_000_000
MAX_VALUES = 20_000
MAX_DEPTH = 32
CUT = "[cut]"
_ALWAYS_KEPT = 200  # characters of each string, so that one long document does not hide the question after it

T = TypeVar("T")

_encode = msgspec.json.Encoder().encode


class Copier:
    """Makes plain JSON values. All that one copier copies shares one allowance."""

    __slots__ = ("_characters", "_parents", "_values", "has_cut")

    def __init__(self) -> None:
        self._characters = MAX_CHARACTERS
        self._values = MAX_VALUES
        self._parents: list[int] = []
        self.has_cut = False

    def gather(self, chunks: list[Any], chunk: object) -> None:
        """Add a piece of a stream, which may never end. Text comes in many pieces, so only its length counts."""
        if self._characters <= 0 or self._values <= 0:
            if chunks[-1] != CUT:
                chunks.append(self._cut())
        elif type(chunk) is not str:
            chunks.append(self.copy(chunk))
        elif chunk:
            chunks.append(chunk[: self._characters])
            self._characters -= len(chunk)

    def copy(self, value: Any) -> Any:
        self._values -= 1
        kind = type(value)
        if kind is str:
            room = self._characters
            if len(value) > room:
                return self._shorten(value)
            self._characters = room - len(value)
            return value
        if value is None or kind is bool or kind is float or (kind is int and value.bit_length() < 4096):
            return value
        if id(value) in self._parents or len(self._parents) >= MAX_DEPTH:
            return self._cut()
        self._parents.append(id(value))
        try:
            if kind is dict:
                return self._fields(value.items())
            return self._items(value) if kind is list else self._other(value)
        except Exception:  # the object's own code failed, or another thread changed it
            return f"<{kind.__name__}>"
        finally:
            self._parents.pop()

    def _cut(self) -> str:
        self.has_cut = True
        return CUT

    def _shorten(self, text: str) -> str:
        """Among other values it takes half of the room, so that an inline image leaves some for the text after it."""
        room = max(self._characters // 2 if self._parents else self._characters, _ALWAYS_KEPT)
        self._characters -= min(room, len(text))
        return text if len(text) <= room else text[:room] + self._cut()

    def _fields(self, pairs: Iterable[tuple[Any, Any]]) -> dict[str, Any]:
        fields = {}
        for key, value in pairs:
            if self._values <= 0:
                fields[CUT] = self._cut()
                break
            fields[key if type(key) is str and len(key) <= _ALWAYS_KEPT else str(self.copy(key))] = self.copy(value)
        return fields

    def _items(self, values: Iterable[Any]) -> list[Any]:
        items = []
        for value in values:
            if self._values <= 0:
                items.append(self._cut())
                break
            items.append(self.copy(value))
        return items

    def _other(self, value: Any) -> Any:
        """Unknown objects give only their type: a repr may hold a secret or query a database, and iterators run out."""
        kind = type(value)
        if issubclass(kind, Enum):
            return self.copy(value.value)
        if issubclass(kind, str):
            return self.copy(str.__str__(value))
        if issubclass(kind, dict | MappingProxyType):
            return self._fields(value.items())
        if issubclass(kind, list | tuple | set | frozenset | deque):
            return self._items(value)
        if issubclass(kind, bytes | bytearray):
            return f"[{len(value)} bytes]"
        if issubclass(kind, date | time | timedelta | Decimal | UUID | PurePath):
            return str(value)
        if issubclass(kind, Real) and type(value) is not int:
            return self.copy(int(value) if issubclass(kind, Integral) else float(value))
        if kind is SimpleNamespace:
            return self._fields(vars(value).items())
        if dataclasses.is_dataclass(kind):
            return self._fields((f.name, getattr(value, f.name)) for f in dataclasses.fields(value) if f.repr)
        if hasattr(kind, "__pydantic_fields__"):
            return self._fields((name, field) for name, field in value.__repr_args__() if field is not None)
        return f"<{kind.__name__}>"


def snapshot(value: object) -> Any:
    return value if type(value) is str and len(value) <= MAX_CHARACTERS else Copier().copy(value)


def listed(values: Iterable[T] | None) -> list[T | str]:
    """One string may stand for a list of it."""
    return [values] if isinstance(values, str) else list(() if values is None else values)


def to_json(plain: Any) -> str:
    try:
        return _encode(plain).decode()
    except UnicodeEncodeError:  # half an emoji, which only an escape can carry
        return json.dumps(plain)


def to_text(plain: Any) -> str:
    return plain if type(plain) is str else to_json(plain)
