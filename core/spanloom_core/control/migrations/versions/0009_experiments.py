"""Experiments and their results."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "experiments",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("id", sa.String, nullable=False, unique=True),
        sa.Column("project", sa.String, sa.ForeignKey("projects.name"), nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("target", sa.String, nullable=False),
        sa.Column("fingerprint", sa.String, nullable=False),
        sa.Column("version_id", sa.Integer, sa.ForeignKey("dataset_versions.id", ondelete="CASCADE"), index=True),
        sa.Column("dataset_label", sa.String, nullable=False),
        sa.Column("evaluators", sa.JSON, nullable=False),
        sa.Column("item_count", sa.Integer, nullable=False),
        sa.Column("summary", sa.JSON, nullable=False),
        sa.Column("author", sa.String, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("finished_at", sa.DateTime),
        sa.Index("experiments_by_name", "project", "name"),
        sa.Index("experiments_by_fingerprint", "project", "fingerprint"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "experiment_results",
        sa.Column("experiment", sa.Integer, sa.ForeignKey("experiments.number", ondelete="CASCADE"), primary_key=True),
        sa.Column("item_id", sa.String, primary_key=True),
        sa.Column("item_row", sa.Integer, sa.ForeignKey("dataset_items.id", ondelete="CASCADE"), index=True),
        sa.Column("trace_id", sa.String, index=True),
        sa.Column("tags", sa.JSON, nullable=False),
        sa.Column("scores", sa.JSON, nullable=False),
        sa.Column("cost_usd", sa.Double),
        sa.Column("latency_ms", sa.Double),
        sa.Column("errored", sa.Boolean, nullable=False),
        sa.Column("complete", sa.Boolean, nullable=False),
        sa.Column("text_at", sa.DateTime, index=True),
        sa.Column("text", sa.LargeBinary),
        sa.Index("experiment_results_by_outcome", "experiment", "complete", "errored"),
    )
