"""Builds a GraphQL type from the record that a query returned."""

from __future__ import annotations

from dataclasses import fields
from functools import cache
from typing import Any, TypeVar, cast, get_args, get_type_hints

Shape = TypeVar("Shape")


def copy_of(shape: type[Shape], record: object, /, **others: Any) -> Shape:
    """Each field takes the attribute of its name, unless given. Where it may be null, an empty string is null."""
    nullable = _nullable(cast("type", shape))
    values = {name: getattr(record, name) for name in nullable.keys() - others.keys()}
    empty = {name: None for name, value in values.items() if value == "" and nullable[name]}
    return shape(**values | empty | others)


@cache
def _nullable(shape: Any) -> dict[str, bool]:
    hints = get_type_hints(shape)
    return {field.name: type(None) in get_args(hints[field.name]) for field in fields(shape) if field.init}
