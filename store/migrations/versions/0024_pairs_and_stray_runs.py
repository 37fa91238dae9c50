"""Pair an experiment's items with its baseline's, and record the runs that its target began on its own."""

import sqlalchemy as sa
from alembic import op

revision = "0024"
down_revision = "0023"

_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "paired_items",
        sa.Column("experiment", _SERIAL, sa.ForeignKey("experiments.serial"), primary_key=True),
        sa.Column("item_id", sa.Text, primary_key=True),
        sa.Column("baseline", _SERIAL, sa.ForeignKey("experiments.serial"), nullable=False),
        sa.Column("baseline_item_id", sa.Text, nullable=False),
    )
    op.create_index(
        "ix_paired_items_baseline_baseline_item_id", "paired_items", ["baseline", "baseline_item_id"]
    )
    op.create_table(
        "stray_runs",
        sa.Column("run", _SERIAL, sa.ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("experiment", _SERIAL, sa.ForeignKey("experiments.serial"), nullable=False),
    )
    op.create_index("ix_stray_runs_experiment", "stray_runs", ["experiment"])
    op.add_column(
        "answers", sa.Column("trace_incomplete", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.add_column("answers", sa.Column("scored_revision", sa.BigInteger))
    op.add_column(
        "experiments", sa.Column("target_key_used", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.add_column("runs", sa.Column("is_fragment", sa.Boolean, nullable=False, server_default=sa.false()))
    op.create_index(
        "ix_runs_fragments",
        "runs",
        ["project_id", "received_at"],
        sqlite_where=sa.text("is_fragment = 1"),
        postgresql_where=sa.text("is_fragment"),
    )
