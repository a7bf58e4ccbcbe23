"""The JSON Schema that a model call asked for, wherever its library recorded it."""

from __future__ import annotations

from typing import Any

import msgspec

SCHEMA_ATTRIBUTES = ("gen_ai.request.structured_output_schema", "ai.schema")
SCHEMA_WORDS = frozenset({"properties", "items", "$ref", "anyOf", "oneOf", "allOf", "enum"})
DEEPEST = 6


def requested_schema(attributes: dict[str, Any] | None, output_type: str = "") -> dict[str, Any] | None:
    if not attributes:
        return None
    if output_type != "json":
        attributes = {key: attributes[key] for key in SCHEMA_ATTRIBUTES if key in attributes}
    return _find(attributes, "", DEEPEST)


def _find(value: Any, key: str, depth: int) -> dict[str, Any] | None:
    """A request's `response_format` may lie inside raw parameters, and those inside a string."""
    if type(value) is str and value.startswith("{") and ("schema" in key or "schema" in value):
        try:
            value = msgspec.json.decode(value)
        except (msgspec.DecodeError, RecursionError):
            return None
    if type(value) is not dict or not depth:
        return None
    if key.endswith("schema") and not SCHEMA_WORDS.isdisjoint(value):
        return value
    for name, item in value.items():
        if "tool" not in name and "function" not in name and (schema := _find(item, name.lower(), depth - 1)):
            return schema
    return None
