"""Annotation queues and their labels, and the line of rotations that makes several keys one labeller."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("keys", sa.Column("origin", sa.String))
    op.create_table(
        "queues",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("project", sa.String, sa.ForeignKey("projects.name"), nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("judge", sa.String),
        sa.Column("judge_version", sa.String),
        sa.Column("question", sa.String, nullable=False),
        sa.Column("choices", sa.JSON, nullable=False),
        sa.Column("draw", sa.JSON),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("changed_at", sa.DateTime, nullable=False),
        sa.Column("closed_at", sa.DateTime),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "queue_items",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("queue", sa.Integer, sa.ForeignKey("queues.id", ondelete="CASCADE"), nullable=False),
        sa.Column("trace_id", sa.String, nullable=False, index=True),
        sa.Column("start_time", sa.DateTime, nullable=False),
        sa.Column("app", sa.String, nullable=False),
        sa.Column("cluster", sa.String, nullable=False),
        sa.Column("answer_length", sa.Integer, nullable=False),
        sa.Column("inclusion_probability", sa.Float),
        sa.Column("has_text", sa.Boolean, nullable=False),
        sa.Column("added_at", sa.DateTime, nullable=False),
        sa.UniqueConstraint("queue", "trace_id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "queue_answers",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("item", sa.Integer, sa.ForeignKey("queue_items.id", ondelete="CASCADE"), nullable=False),
        sa.Column("labeller", sa.String, nullable=False),
        sa.Column("labeller_name", sa.String, nullable=False),
        sa.Column("label", sa.String),
        sa.Column("skipped", sa.Boolean, nullable=False),
        sa.Column("changed_at", sa.DateTime, nullable=False),
        sa.Column("comment", sa.String),
        sa.UniqueConstraint("item", "labeller"),
    )
    op.create_table(
        "calibration_runs",
        sa.Column("project", sa.String, sa.ForeignKey("projects.name"), primary_key=True),
        sa.Column("judge", sa.String, primary_key=True),
        sa.Column("seen", sa.String, nullable=False),
        sa.Column("due_at", sa.DateTime),
    )
