"""The progress of erasures, the canary's probes, and alerts."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("tombstones", sa.Column("removed_at", sa.DateTime))
    op.add_column("tombstones", sa.Column("swept_at", sa.DateTime))
    op.create_index("ix_tombstones_swept_at", "tombstones", ["swept_at"])
    op.create_table(
        "tidy_days",
        sa.Column("project", sa.String, sa.ForeignKey("projects.name"), primary_key=True),
        sa.Column("day", sa.Date, primary_key=True),
    )
    op.create_table(
        "canary_probes",
        sa.Column("trace_id", sa.String, primary_key=True),
        sa.Column("sent_at", sa.DateTime, nullable=False),
        sa.Column("outcome", sa.String, nullable=False),
        sa.Column("detail", sa.String, nullable=False),
    )
    op.create_table(
        "incidents",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("project", sa.String, sa.ForeignKey("projects.name")),
        sa.Column("key", sa.String, nullable=False),
        sa.Column("title", sa.String, nullable=False),
        sa.Column("detail", sa.String, nullable=False),
        sa.Column("link", sa.String),
        sa.Column("opened_at", sa.DateTime, nullable=False, index=True),
        sa.Column("resolved_at", sa.DateTime),
        sa.Column("open_as", sa.String, unique=True),
    )
    op.create_table(
        "alert_channels",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("project", sa.String, sa.ForeignKey("projects.name")),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("sealed", sa.LargeBinary, nullable=False),
        sa.Column("last_error", sa.String),
        sa.Column("last_sent_at", sa.DateTime),
        sa.Column("created_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "alert_deliveries",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("channel", sa.String, sa.ForeignKey("alert_channels.id", ondelete="CASCADE"), nullable=False),
        sa.Column("incident", sa.String, sa.ForeignKey("incidents.id"), nullable=False),
        sa.Column("event", sa.String, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("due_at", sa.DateTime, nullable=False),
    )
