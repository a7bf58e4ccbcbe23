"""What each project can choose for itself. Stored as JSON in the control database."""

from __future__ import annotations

from datetime import UTC, date, datetime, timedelta

from pydantic import BaseModel, ConfigDict, Field

from spanloom_core.redaction_policy import RedactionPolicy


class ProjectSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    redaction: RedactionPolicy = RedactionPolicy()
    metadata_only: bool = False
    metadata_only_apps: frozenset[str] = frozenset()
    text_retention_days: int = Field(default=30, ge=1, le=36_500)
    span_retention_days: int = Field(default=397, ge=1, le=36_500)  # the longest that 13 months can be
    gold_retention_days: int | None = Field(default=None, ge=1, le=36_500)
    spans_per_second: int | None = Field(default=None, ge=1)  # None: the platform's default

    def keeps_text_of(self, app: str) -> bool:
        return not self.metadata_only and app not in self.metadata_only_apps

    def first_text_day(self) -> date:
        """Text that arrived before this day has expired."""
        return datetime.now(UTC).date() - timedelta(days=self.text_retention_days)
