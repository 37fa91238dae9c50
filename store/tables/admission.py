"""Tables for the queue in front of the models. They stay small, and hold only ids, counts and times."""

import sqlalchemy as sa

from engine.admission.tickets import Stage
from store.columns import EnumText, UtcDateTime, metadata

tickets = sa.Table(
    "tickets",
    metadata,
    sa.Column("workflow_id", sa.Text, primary_key=True),
    sa.Column("evaluation_id", sa.Text, nullable=False),
    sa.Column("project_id", sa.Text, nullable=False),
    sa.Column("evaluator_id", sa.Text, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("profile", sa.Text, nullable=False),
    sa.Column("is_bulk", sa.Boolean, nullable=False),
    sa.Column("rank", sa.Integer, nullable=False),
    sa.Column("since", UtcDateTime, nullable=False),
    sa.Column("has_workflow", sa.Boolean, nullable=False),
    sa.Column("stage", EnumText(Stage), nullable=False),
    sa.Column("admitted_at", UtcDateTime),
    sa.Column("wanted_nanos", sa.BigInteger, nullable=False),
)

served_parties = sa.Table(
    "served_parties",
    metadata,
    sa.Column("project_id", sa.Text, primary_key=True),
    sa.Column("is_bulk", sa.Boolean, primary_key=True),
    sa.Column("served_at", UtcDateTime, nullable=False),
)

paces = sa.Table(
    "paces",
    metadata,
    sa.Column("profile", sa.Text, primary_key=True),
    sa.Column("interval_seconds", sa.Double, nullable=False),
    *(
        sa.Column(name, UtcDateTime, nullable=False)
        for name in ("learnt_at", "slowed_at", "paused_until", "next_at")
    ),
)

workers = sa.Table(
    "workers",
    metadata,
    sa.Column("worker_id", sa.Text, primary_key=True),
    sa.Column("slots", sa.Integer, nullable=False),
    sa.Column("seen_at", UtcDateTime, nullable=False),
)
