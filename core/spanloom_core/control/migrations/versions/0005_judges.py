"""Judges' versions and their spend, and the progress of sampling."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "judge_versions",
        sa.Column("project", sa.String, sa.ForeignKey("projects.name"), primary_key=True),
        sa.Column("version", sa.String, primary_key=True),
        sa.Column("rubric", sa.JSON, nullable=False),
        sa.Column("model", sa.String, nullable=False),
        sa.Column("parameters", sa.JSON, nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("sealed", sa.LargeBinary, nullable=False),
        sa.Column("state", sa.String, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("took_over_at", sa.DateTime),
        sa.Column("covers_from", sa.DateTime),
        sa.Column("due_at", sa.DateTime),
        sa.Column("waiting", sa.Integer, nullable=False),
        sa.Column("coverage", sa.Float),
        sa.Column("last_error", sa.String),
    )
    op.create_table(
        "judge_switches",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("project", sa.String, sa.ForeignKey("projects.name"), nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("version", sa.String),
        sa.Column("previous", sa.String),
        sa.Column("at", sa.DateTime, nullable=False),
        sa.Column("by", sa.String, nullable=False),
    )
    op.create_table(
        "judge_spend",
        sa.Column("project", sa.String, sa.ForeignKey("projects.name"), primary_key=True),
        sa.Column("day", sa.Date, primary_key=True),
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("version", sa.String, primary_key=True),
        sa.Column("calls", sa.BigInteger, nullable=False),
        sa.Column("unpriced_calls", sa.BigInteger, nullable=False),
        sa.Column("input_tokens", sa.BigInteger, nullable=False),
        sa.Column("output_tokens", sa.BigInteger, nullable=False),
        sa.Column("nanodollars", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "sampling_progress",
        sa.Column("project", sa.String, sa.ForeignKey("projects.name"), primary_key=True),
        sa.Column("covers_from", sa.DateTime, nullable=False),
        sa.Column("folded_until", sa.DateTime, nullable=False),
        sa.Column("complete_until", sa.DateTime, nullable=False),
        sa.Column("waiting_since", sa.DateTime),
        sa.Column("due_at", sa.DateTime),
    )
