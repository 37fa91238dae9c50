"""Store a conversation's turns, an experiment's simulator, and the simulator's messages."""

import sqlalchemy as sa
from alembic import op

revision = "0023"
down_revision = "0022"

_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("experiments", sa.Column("simulator", sa.Text))
    for name in ("turns", "turn_run_ids", "unmeasured"):
        op.add_column("answers", sa.Column(name, sa.Text))
    op.create_table(
        "turn_runs",
        sa.Column("project_id", sa.Text, sa.ForeignKey("projects.project_id"), primary_key=True),
        sa.Column("run_id", sa.Text, primary_key=True),
        sa.Column("answer_ref", sa.Text, primary_key=True),
    )
    op.create_table(
        "simulated_turns",
        sa.Column("project_id", sa.Text, sa.ForeignKey("projects.project_id"), primary_key=True),
        sa.Column("subject_ref", sa.Text, primary_key=True),
        sa.Column("experiment", _SERIAL, sa.ForeignKey("experiments.serial"), nullable=False, index=True),
        sa.Column("answer_ref", sa.Text, nullable=False, index=True),
        sa.Column("session_id", sa.Text, nullable=False),
        sa.Column("turns", sa.Text),
        sa.Column("message", sa.Text),
        sa.Column("asked_at", sa.DateTime(timezone=True), nullable=False, index=True),
    )
