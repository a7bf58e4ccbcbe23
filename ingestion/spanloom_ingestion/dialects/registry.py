"""Which dialects there are, and which of them a span needs. One span may mix several."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from spanloom_ingestion.dialects import (
    anthropic_sdk,
    context,
    genai,
    langfuse,
    langsmith,
    litellm,
    mlflow,
    openinference,
    openlit,
    openllmetry,
    pydantic_ai,
    vercel,
)
from spanloom_ingestion.dialects.draft import Draft
from spanloom_ingestion.dialects.labels import converter
from spanloom_ingestion.dialects.usage import COUNT_FIELDS, token_count

# Best first. A library's own attributes come before the GenAI conventions', which several libraries fill carelessly.
DIALECTS = [
    module.DIALECT
    for module in (
        *(litellm, langsmith, langfuse, mlflow, vercel, openinference, openllmetry),
        *(pydantic_ai, openlit, anthropic_sdk, genai, context),
    )
]

_TABLES = [context.STANDARD_FIELDS, *(dialect.fields for dialect in DIALECTS)]
_FIELD_OF_KEY = {key: field for table in _TABLES for field, keys in table.items() for key in keys}
_KNOWN_KEYS = frozenset(_FIELD_OF_KEY).union(*(dialect.markers for dialect in DIALECTS))


class _Plan(NamedTuple):
    labels: list[tuple[str, str, Callable[[Any], Any]]]  # attribute, field and converter
    counts: list[tuple[str, str]]
    readers: list[Callable[[Draft], None]]


@lru_cache(maxsize=4096)
def _plan(keys: frozenset[str], scope: str) -> _Plan:
    """An application sends few different sets of attributes, so what to do with each set is worked out once."""
    present = [(key, field) for key, field in _FIELD_OF_KEY.items() if key in keys]
    return _Plan(
        labels=[(key, field, converter(field)) for key, field in present if field not in COUNT_FIELDS],
        counts=[(key, field) for key, field in present if field in COUNT_FIELDS],
        readers=[
            dialect.read
            for dialect in DIALECTS
            if scope.startswith(dialect.scopes) or not keys.isdisjoint(dialect.markers)
        ],
    )


def take_fields(draft: Draft) -> list[Callable[[Draft], None]]:
    """Moves metadata and token counts out of the attributes, and gives the readers for what is left."""
    attributes, fields = draft.attributes, draft.fields
    labels, counts, readers = _plan(_KNOWN_KEYS.intersection(attributes), draft.scope)
    for key, field, convert in labels:
        raw = attributes.pop(key)
        value = convert(raw)
        if value is None or fields.setdefault(field, value) != value:
            if field == "tags" and value:
                fields[field] = fields[field] + value
            elif field != "user" and raw != "":  # the field did not take it, so it stays
                attributes[key] = raw
    for key, field in counts:
        count = token_count(attributes[key])
        if count is not None and draft.counts.setdefault(field, count) == count:
            del attributes[key]
    return readers
