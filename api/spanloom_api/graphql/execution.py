"""A short cut through graphql-core for plain attributes, which are nearly all the fields of a long list."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from graphql import FieldNode, GraphQLObjectType, get_nullable_type, is_leaf_type, is_non_null_type
from graphql.pyutils import Path
from strawberry.schema.schema import StrawberryGraphQLCoreExecutionContext
from strawberry.schema.schema_converter import GraphQLCoreConverter


class PlainField(NamedTuple):
    attribute: str
    serialize: Callable[[Any], Any]
    is_required: bool


class QuickExecution(StrawberryGraphQLCoreExecutionContext):
    def execute_field(
        self, parent_type: GraphQLObjectType, source: Any, field_nodes: list[FieldNode], path: Path
    ) -> Any:
        if plain := _plain_fields(parent_type).get(field_nodes[0].name.value):
            try:
                if (value := getattr(source, plain.attribute)) is not None:
                    return plain.serialize(value)
                if not plain.is_required:
                    return None
            except Exception:  # the long way meets it again, and reports it in its place
                pass
        return super().execute_field(parent_type, source, field_nodes, path)


@cache
def _plain_fields(parent_type: GraphQLObjectType) -> dict[str, PlainField]:
    """Scalars and enums that have no resolver."""
    plain = {}
    for name, field in parent_type.fields.items():
        definition, kind = field.extensions.get(GraphQLCoreConverter.DEFINITION_BACKREF), get_nullable_type(field.type)
        if definition and definition.is_basic_field and is_leaf_type(kind):
            plain[name] = PlainField(definition.python_name, kind.serialize, is_non_null_type(field.type))
    return plain
