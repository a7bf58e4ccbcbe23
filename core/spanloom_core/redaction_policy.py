"""A project's choices about redaction."""

from __future__ import annotations

from pydantic import BaseModel, ConfigDict


class CustomPattern(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    entity: str
    regex: str


class RedactionPolicy(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    entities: tuple[str, ...] | None = None  # None: every built-in type
    patterns: tuple[CustomPattern, ...] = ()
    allow: tuple[str, ...] = ()
    nlp_engine: str | None = None
