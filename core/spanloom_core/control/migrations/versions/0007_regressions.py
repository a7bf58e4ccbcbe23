"""Findings of regression checks, alert rules and budgets."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "changes",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("project", sa.String, sa.ForeignKey("projects.name"), nullable=False),
        sa.Column("app", sa.String, nullable=False),
        sa.Column("environment", sa.String, nullable=False),
        sa.Column("started_at", sa.DateTime, nullable=False),
        sa.Column("last_seen_at", sa.DateTime, nullable=False),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("design", sa.JSON, nullable=False),
        sa.Column("results", sa.JSON, nullable=False),
        sa.Column("is_worse", sa.Boolean, nullable=False),
        sa.Column("accepted_at", sa.DateTime),
        sa.Column("compared_at", sa.DateTime),
        sa.Column("compared_size", sa.Float, nullable=False),
        sa.Column("is_stale", sa.Boolean, nullable=False, index=True),
        sa.Column("due_at", sa.DateTime, nullable=False),
        sa.Index("ix_changes_by_time", "project", "started_at"),
    )
    op.create_table(
        "score_directions",
        sa.Column("project", sa.String, sa.ForeignKey("projects.name"), primary_key=True),
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("higher_is_better", sa.Boolean, nullable=False),
    )
    op.create_table(
        "watch_marks",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("until", sa.DateTime, nullable=False),
    )
    op.create_table(
        "alert_rules",
        sa.Column("project", sa.String, sa.ForeignKey("projects.name"), primary_key=True),
        sa.Column("app", sa.String, primary_key=True),
        sa.Column("kind", sa.String, primary_key=True),
        sa.Column("enabled", sa.Boolean, nullable=False),
        sa.Column("threshold", sa.Float),
    )
    op.create_table(
        "budgets",
        sa.Column("project", sa.String, sa.ForeignKey("projects.name"), primary_key=True),
        sa.Column("app", sa.String, primary_key=True),
        sa.Column("monthly_usd", sa.String, nullable=False),
    )
