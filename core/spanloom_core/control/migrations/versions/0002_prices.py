"""The users' prices and the log of changes to them."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "price_changes",
        sa.Column("revision", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("project", sa.String, sa.ForeignKey("projects.name")),
        sa.Column("author", sa.String, nullable=False),
        sa.Column("action", sa.String, nullable=False),
        sa.Column("note", sa.String, nullable=False),
        sa.Column("recorded_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "prices",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("project", sa.String, sa.ForeignKey("projects.name")),
        sa.Column("provider", sa.String, nullable=False),
        sa.Column("model", sa.String, nullable=False),
        sa.Column("service_tier", sa.String, nullable=False),
        sa.Column("above_tokens", sa.Integer, nullable=False),
        sa.Column("valid_from", sa.DateTime, nullable=False),
        sa.Column("valid_to", sa.DateTime, nullable=False),
        sa.Column("rates", sa.JSON, nullable=False),
        sa.Column("alias_of", sa.String, nullable=False),
        sa.Column("added_in", sa.Integer, sa.ForeignKey("price_changes.revision"), nullable=False),
        sa.Column("retired_in", sa.Integer, sa.ForeignKey("price_changes.revision")),
    )
