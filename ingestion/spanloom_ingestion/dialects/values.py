"""Plain JSON values out of whatever a library sent, within limits of size and nesting."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Sized
from typing import Any

import msgspec

# OpenInference writes up to ten attributes for each message of a chat, and MLflow an event for each chunk of a stream.
MAX_ENTRIES = 50_000
MAX_DEPTH = 64
TOO_DEEP = f"a value is nested more than {MAX_DEPTH} levels deep"

Attributes = dict[str, Any]

_SURROGATE = re.compile("[\ud800-\udfff]")
_decode = msgspec.json.Decoder().decode


class RejectedError(ValueError):
    """One span or log record cannot be accepted. The message goes back to the sender, and quotes none of its data."""


def check_count(entries: Sized, what: str) -> None:
    if len(entries) > MAX_ENTRIES:
        raise RejectedError(f"it has more than {MAX_ENTRIES:,} {what}")


def plain_float(number: float) -> float | str:
    """JSON has no NaN or infinity, so they take the names that protobuf's JSON mapping gives them."""
    return number if math.isfinite(number) else json.dumps(number)


def plain_bytes(data: bytes) -> str:
    """Text stays readable, and so redactable, which base64 would not be."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return f"[binary data: {len(data)} bytes]"


def plain(value: Any, depth: int = 0) -> Any:
    """A copy of decoded data that both JSON and MessagePack can hold."""
    kind = type(value)
    if kind is dict or kind is list:
        if depth >= MAX_DEPTH:
            raise RejectedError(TOO_DEEP)
        depth += 1
        if kind is dict:
            return {key: item if type(item) is str else plain(item, depth) for key, item in value.items()}
        return [plain(item, depth) for item in value]
    if kind is float:
        return plain_float(value)
    if kind is int and not -(2**63) <= value < 2**63:
        return str(value)
    return value


def strict_json(lenient: str) -> str:
    """Rewrites what Python and JavaScript call JSON (NaN, half an emoji) so that msgspec takes it."""
    value = json.loads(lenient, strict=False, parse_constant=str, parse_float=lambda text: plain_float(float(text)))
    return without_surrogates(json.dumps(value, ensure_ascii=False))


def without_surrogates(text: str) -> str:
    return _SURROGATE.sub("\ufffd", text)


def parse_json(value: Any, openers: str = "[{") -> Any:
    """The object or array that a string holds; any other value, and JSON cut short or too deep, comes back as it is."""
    if type(value) is not str or not value or value[0] not in openers:
        return value
    try:
        try:
            decoded = _decode(value)
        except msgspec.DecodeError:
            decoded = _decode(strict_json(value))
        return plain(decoded)
    except (ValueError, RecursionError, RejectedError):  # a model stuck on brackets must not cost the call its tokens
        return value


def parse_encoded(value: Any) -> Any:
    """As `parse_json`, for libraries that also put their strings in quotes."""
    return parse_json(value, '[{"')


def as_text(value: Any) -> str:
    if type(value) is str:
        return value
    return "" if value is None else msgspec.json.encode(value).decode()


def as_dict(value: Any) -> Attributes:
    return value if type(value) is dict else {}


def as_list(value: Any) -> list[Any]:
    return value if type(value) is list else []


def first(mapping: Attributes, *keys: str) -> Any:
    """The value of the first of the keys that has one."""
    for key in keys:
        if (value := mapping.get(key)) is not None:
            return value
    return None
