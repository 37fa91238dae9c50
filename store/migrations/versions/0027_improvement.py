"""Split labels into a working and a held-out part, count the tries on them, and give drafts examples."""

import sqlalchemy as sa
from alembic import op

revision = "0027"
down_revision = "0026"

_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "label_parts",
        sa.Column("serial", _SERIAL, primary_key=True),
        sa.Column("project_id", sa.Text, sa.ForeignKey("projects.project_id"), nullable=False),
        sa.Column("metric_name", sa.Text, nullable=False),
        sa.Column("subject_kind", sa.Text, nullable=False),
        sa.Column("subject_ref", sa.Text, nullable=False),
        sa.Column("run_id", sa.Text),
        sa.Column("group_digest", sa.Text, nullable=False),
        sa.Column("held_out", sa.Boolean, nullable=False),
        sa.Column("round", sa.Integer),
        sa.UniqueConstraint(
            "project_id", "metric_name", "subject_ref", "subject_kind", name="uq_label_parts_subject"
        ),
    )
    op.create_index(
        "ix_label_parts_project_id_metric_name_run_id", "label_parts", ["project_id", "metric_name", "run_id"]
    )
    op.create_table(
        "held_out_tries",
        sa.Column("project_id", sa.Text, sa.ForeignKey("projects.project_id"), primary_key=True),
        sa.Column("metric_name", sa.Text, primary_key=True),
        sa.Column("round", sa.Integer, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("job_id", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_table(
        "drafted_from",
        sa.Column("job_id", sa.Text, primary_key=True),
        sa.Column("project_id", sa.Text, sa.ForeignKey("projects.project_id"), nullable=False),
        sa.Column("metric_name", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("instructions_digest", sa.Text),
        sa.Column("memory", sa.Text),
        sa.Column("last_part", sa.BigInteger, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_index("ix_drafted_from_project_id_metric_name", "drafted_from", ["project_id", "metric_name"])
    op.add_column(
        "memory_snapshots", sa.Column("is_draft", sa.Boolean, nullable=False, server_default=sa.false())
    )
