"""Add the queue in front of the models: tickets, who was served when, profiles' paces and workers' slots."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0038"
down_revision = "0037"

_TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "tickets",
        sa.Column("workflow_id", sa.Text, primary_key=True),
        *_required(sa.Text(), "evaluation_id", "project_id", "evaluator_id", "profile", "stage"),
        *_required(sa.Integer(), "version", "rank"),
        *_required(sa.Boolean(), "is_bulk", "has_workflow"),
        *_required(_TIME, "since"),
        *_required(sa.BigInteger(), "wanted_nanos"),
        sa.Column("admitted_at", _TIME),
    )
    op.create_table(
        "served_parties",
        sa.Column("project_id", sa.Text, primary_key=True),
        sa.Column("is_bulk", sa.Boolean, primary_key=True),
        *_required(_TIME, "served_at"),
    )
    op.create_table(
        "paces",
        sa.Column("profile", sa.Text, primary_key=True),
        *_required(sa.Double(), "interval_seconds"),
        *_required(_TIME, "learnt_at", "slowed_at", "paused_until", "next_at"),
    )
    op.create_table(
        "workers",
        sa.Column("worker_id", sa.Text, primary_key=True),
        *_required(sa.Integer(), "slots"),
        *_required(_TIME, "seen_at"),
    )


def _required(kind: sa.types.TypeEngine[Any], *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]
