"""A project's choices about redaction. Building a `Redactor` from a policy checks that it can be carried out."""

from __future__ import annotations

from pydantic import BaseModel, ConfigDict


class CustomPattern(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    entity: str  # a match becomes <ENTITY>
    regex: str


class RedactionPolicy(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    entities: tuple[str, ...] | None = None  # None: every built-in type. Custom patterns always apply.
    patterns: tuple[CustomPattern, ...] = ()
    allow: tuple[str, ...] = ()  # values that stay readable
    nlp_engine: str | None = None  # the package name of an installed spaCy pipeline, run beside the built-in detectors
