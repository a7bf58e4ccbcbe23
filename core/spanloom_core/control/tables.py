"""The control database's tables. A change here needs a revision in migrations/versions."""

from __future__ import annotations

from datetime import UTC, datetime

from sqlalchemy import (
    JSON,
    Column,
    Date,
    DateTime,
    Dialect,
    ForeignKey,
    Integer,
    MetaData,
    String,
    Table,
    TypeDecorator,
)


class UtcTime(TypeDecorator[datetime]):
    """SQLite forgets time zones, so both databases store UTC without one."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def now() -> datetime:
    return datetime.now(UTC)


metadata = MetaData()

installation = Table(
    "installation",
    metadata,
    Column("name", String, primary_key=True),
    Column("value", String, nullable=False),
)

projects = Table(
    "projects",
    metadata,
    Column("name", String, primary_key=True),
    Column("settings", JSON, nullable=False),
    Column("text_epoch", Integer, nullable=False, default=0),
    Column("created_at", UtcTime, nullable=False, default=now),
)

keys = Table(
    "keys",
    metadata,
    Column("id", String, primary_key=True),
    Column("hash", String, nullable=False, unique=True),
    Column("name", String, nullable=False),
    Column("project", ForeignKey("projects.name")),  # null: every project
    Column("role", String, nullable=False),
    Column("created_at", UtcTime, nullable=False, default=now),
    Column("expires_at", UtcTime),  # revoking a key makes it expire at once
    Column("origin", String),  # the first key in its line of rotations; null for that key itself
)

tombstones = Table(
    "tombstones",
    metadata,
    Column("project", ForeignKey("projects.name"), primary_key=True),
    Column("kind", String, primary_key=True),  # "trace" or "user"
    Column("subject", String, primary_key=True),  # a trace id in hex, or a user's hash
    Column("erased_at", UtcTime, nullable=False, default=now),
    Column("removed_at", UtcTime),  # when the text stored until then was gone
    Column("swept_at", UtcTime, index=True),  # when whatever had been in flight was gone too
)

# Past days whose packs are known to hold nothing that no span refers to.
tidy_days = Table(
    "tidy_days",
    metadata,
    Column("project", ForeignKey("projects.name"), primary_key=True),
    Column("day", Date, primary_key=True),
)

canary_probes = Table(
    "canary_probes",
    metadata,
    Column("trace_id", String, primary_key=True),
    Column("sent_at", UtcTime, nullable=False),
    Column("outcome", String, nullable=False),
    Column("detail", String, nullable=False),
)
