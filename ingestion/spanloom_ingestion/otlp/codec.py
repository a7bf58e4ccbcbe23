"""What the two encodings have in common: messages with protobuf's field names, and a way to read their values."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from spanloom_ingestion.dialects.values import Attributes

Signal = Literal["traces", "logs"]
Encoding = Literal["protobuf", "json"]


class UndecodableError(ValueError):
    """The request as a whole cannot be read, and sending it again will not help."""


class Codec(NamedTuple):
    parse: Callable[[bytes, Signal], Any]  # gives the request's list of resource_spans or resource_logs
    attributes: Callable[[Any], Attributes]  # from a list of KeyValue
    value: Callable[[Any], Any]  # from an AnyValue
    id: Callable[[Any], bytes]
    time: Callable[[Any], int]
    string: Callable[[Any], str]
