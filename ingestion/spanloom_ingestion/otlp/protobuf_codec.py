"""OTLP in protobuf.

The stock message classes refuse a whole request for one value that is nested too deeply. Ours have the same schema,
except that nested values are bytes, which are parsed span by span.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto
from google.protobuf.message import DecodeError, Message
from opentelemetry.proto.common.v1 import common_pb2
from opentelemetry.proto.logs.v1 import logs_pb2
from opentelemetry.proto.resource.v1 import resource_pb2
from opentelemetry.proto.trace.v1 import trace_pb2

from spanloom_ingestion.dialects.media import is_vector, vector_marker
from spanloom_ingestion.dialects.values import (
    MAX_DEPTH,
    TOO_DEEP,
    Attributes,
    RejectedError,
    check_count,
    plain_bytes,
    plain_float,
)
from spanloom_ingestion.otlp.codec import Codec, Signal, UndecodableError


def _schema(*, strings_as_bytes: bool) -> descriptor_pool.DescriptorPool:
    pool = descriptor_pool.DescriptorPool()
    for module in (common_pb2, resource_pb2, trace_pb2, logs_pb2):
        file = FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb)
        for message in (inner for outer in file.message_type for inner in (outer, *outer.nested_type)):
            for field in message.field:
                is_string = field.type == FieldDescriptorProto.TYPE_STRING
                if field.name in ("array_value", "kvlist_value") or (is_string and strings_as_bytes):
                    field.type = FieldDescriptorProto.TYPE_BYTES
                    field.ClearField("type_name")
        pool.Add(file)
    return pool


_SCHEMAS = (_schema(strings_as_bytes=False), _schema(strings_as_bytes=True))


def _parser(name: str) -> Callable[[bytes], Any]:
    """Protobuf refuses a message for one string that is not UTF-8, as when an SDK cut it inside a character."""
    strict, lenient = (
        message_factory.GetMessageClass(pool.FindMessageTypeByName(f"opentelemetry.proto.{name}")) for pool in _SCHEMAS
    )

    def parse(data: bytes) -> Any:
        try:
            return strict.FromString(data)
        except DecodeError:
            message = lenient.FromString(data)
            _repair_strings(message, strict.DESCRIPTOR)
            return strict.FromString(message.SerializeToString())

    return parse


def _repair_strings(message: Any, strict: Any) -> None:
    for field, value in message.ListFields():
        declared = strict.fields_by_number[field.number]
        if declared.type == FieldDescriptorProto.TYPE_MESSAGE:
            for child in [value] if isinstance(value, Message) else value:
                _repair_strings(child, declared.message_type)
        elif declared.type == FieldDescriptorProto.TYPE_STRING and type(value) is bytes:
            setattr(message, field.name, value.decode("utf-8", "replace").encode())


# On the wire these two are the same as the export requests.
_parse_traces = _parser("trace.v1.TracesData")
_parse_logs = _parser("logs.v1.LogsData")
_parse_array = _parser("common.v1.ArrayValue")
_parse_pairs = _parser("common.v1.KeyValueList")


def _parse(body: bytes, signal: Signal) -> Any:
    try:
        return _parse_traces(body).resource_spans if signal == "traces" else _parse_logs(body).resource_logs
    except DecodeError:
        hint = "; it looks like JSON, which needs Content-Type: application/json" if body[:1] == b"{" else ""
        raise UndecodableError(f"The body is not an OTLP {signal} request in protobuf{hint}.") from None


def _attributes(pairs: Any, depth: int = 0) -> Attributes:
    check_count(pairs, "attributes")
    # A slice, because the container has no iterator of its own and ends a loop with an exception.
    return {
        pair.key: (value := pair.value).string_value or value.int_value or _value(value, depth) for pair in pairs[:]
    }


def _value(value: Any, depth: int = 0) -> Any:
    kind = value.WhichOneof("value")
    if kind == "double_value":
        return plain_float(value.double_value)
    if kind in ("string_value", "int_value", "bool_value"):
        return getattr(value, kind)
    if kind == "bytes_value":
        return plain_bytes(value.bytes_value)
    if kind != "array_value" and kind != "kvlist_value":
        return None
    if depth >= MAX_DEPTH:
        raise RejectedError(TOO_DEEP)
    try:
        if kind == "kvlist_value":
            return _attributes(_parse_pairs(value.kvlist_value).values, depth + 1)
        entries = _parse_array(value.array_value).values
    except DecodeError:
        raise RejectedError("a nested value is not valid protobuf") from None
    check_count(entries, "items in an array")
    items = [_value(entry, depth + 1) for entry in entries[:]]
    return vector_marker(items) if is_vector(items) else items


CODEC = Codec(parse=_parse, attributes=_attributes, value=_value, id=bytes, time=int, string=str)
