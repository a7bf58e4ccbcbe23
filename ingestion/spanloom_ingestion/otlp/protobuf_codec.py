"""OTLP in protobuf.

The stock message classes refuse a whole request for one string that is not UTF-8, or one value nested too deeply. Ours
have the same schema, except that strings and nested values are bytes, which are decoded span by span.
"""

from __future__ import annotations

from typing import Any

from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto
from google.protobuf.message import DecodeError
from opentelemetry.proto.common.v1 import common_pb2
from opentelemetry.proto.logs.v1 import logs_pb2
from opentelemetry.proto.resource.v1 import resource_pb2
from opentelemetry.proto.trace.v1 import trace_pb2

from spanloom_ingestion.dialects.media import is_vector, vector_marker
from spanloom_ingestion.dialects.values import MAX_DEPTH, TOO_DEEP, Attributes, RejectedError, plain_bytes, plain_float
from spanloom_ingestion.otlp.codec import Codec, Signal, UndecodableError, check_count


def _lenient_pool() -> descriptor_pool.DescriptorPool:
    pool = descriptor_pool.DescriptorPool()
    for module in (common_pb2, resource_pb2, trace_pb2, logs_pb2):
        file = FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb)
        for message in (inner for outer in file.message_type for inner in (outer, *outer.nested_type)):
            for field in message.field:
                if field.type == FieldDescriptorProto.TYPE_STRING or field.name in ("array_value", "kvlist_value"):
                    field.type = FieldDescriptorProto.TYPE_BYTES
                    field.ClearField("type_name")
        pool.Add(file)
    return pool


_POOL = _lenient_pool()


def _parser(name: str) -> Any:
    return message_factory.GetMessageClass(_POOL.FindMessageTypeByName(f"opentelemetry.proto.{name}")).FromString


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


def _string(data: bytes) -> str:
    return data.decode("utf-8", "replace")


def _attributes(pairs: Any, depth: int = 0) -> Attributes:
    check_count(pairs, "attributes")
    # A slice, because the container has no iterator of its own and ends a loop with an exception.
    return {
        pair.key.decode("utf-8", "replace"): (value := pair.value).string_value.decode("utf-8", "replace")
        or value.int_value
        or _value(value, depth)
        for pair in pairs[:]
    }


def _value(value: Any, depth: int = 0) -> Any:
    kind = value.WhichOneof("value")
    if kind == "string_value":
        return _string(value.string_value)
    if kind == "double_value":
        return plain_float(value.double_value)
    if kind == "int_value" or kind == "bool_value":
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


CODEC = Codec(parse=_parse, attributes=_attributes, value=_value, id=bytes, time=int, string=_string)
