"""Add jobs, their sources, and what their model read and wrote."""

import sqlalchemy as sa
from alembic import op

revision = "0026"
down_revision = "0025"

_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_VERSION = ["project_id", "evaluator_id", "version"]


def upgrade() -> None:
    op.create_table(
        "jobs",
        sa.Column("serial", _SERIAL, primary_key=True),
        sa.Column("job_id", sa.Text, nullable=False, unique=True),
        sa.Column("project_id", sa.Text, nullable=False),
        sa.Column("evaluator_id", sa.Text, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("job_type", sa.Text, nullable=False),
        sa.Column("task", sa.Text, nullable=False),
        sa.Column("data", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("kinds", sa.Text, nullable=False),
        sa.Column("erased", sa.Boolean, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("finished_at", sa.DateTime(timezone=True)),
        sa.ForeignKeyConstraint(_VERSION, [f"evaluator_versions.{name}" for name in _VERSION]),
    )
    op.create_index("ix_jobs_state", "jobs", ["state"])
    op.create_index("ix_jobs_project_id_job_type_serial", "jobs", ["project_id", "job_type", "serial"])
    op.create_table(
        "job_sources",
        sa.Column("project_id", sa.Text, primary_key=True),
        sa.Column("ref", sa.Text, primary_key=True),
        sa.Column("is_session", sa.Boolean, primary_key=True),
        sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.job_id"), primary_key=True),
    )
    op.create_table(
        "job_texts",
        sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.job_id"), primary_key=True),
        sa.Column("input", sa.Text),
        sa.Column("reply", sa.Text),
    )
