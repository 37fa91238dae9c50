"""Traces."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "expected_runs",
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("parent_span_id", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.project_id"], name=op.f("fk_expected_runs_project_id")
        ),
        sa.PrimaryKeyConstraint("project_id", "run_id", name=op.f("pk_expected_runs")),
    )
    op.create_table(
        "runs",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("derived_revision", sa.Integer(), nullable=False),
        sa.Column("record_count", sa.Integer(), nullable=False),
        sa.Column("record_bytes", sa.BigInteger(), nullable=False),
        sa.Column("received_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("settles_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("rooted_settles_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("experiment_run", sa.Boolean(), nullable=False),
        sa.Column("content_erased", sa.Boolean(), nullable=False),
        sa.Column("awaiting_sampling", sa.Boolean(), nullable=False),
        sa.Column("has_root", sa.Boolean(), nullable=False),
        sa.Column("status", sa.Text(), nullable=True),
        sa.Column("session_key", sa.Text(), nullable=True),
        sa.Column("service", sa.Text(), nullable=True),
        sa.Column("environment", sa.Text(), nullable=True),
        sa.Column("agent_name", sa.Text(), nullable=True),
        sa.Column("step_count", sa.Integer(), nullable=False),
        sa.Column("evaluation_call", sa.Boolean(), nullable=False),
        sa.Column("provider_span_only", sa.Boolean(), nullable=False),
        sa.Column("duration_ms", sa.Double(), nullable=True),
        sa.Column("cost_nanos", sa.BigInteger(), nullable=True),
        sa.Column("facts", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["project_id"], ["projects.project_id"], name=op.f("fk_runs_project_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_runs")),
        sa.UniqueConstraint("project_id", "run_id", name=op.f("uq_runs_project_id_run_id")),
    )
    with op.batch_alter_table("runs", schema=None) as batch_op:
        batch_op.create_index(
            "ix_runs_awaiting_sampling",
            ["settles_at"],
            unique=False,
            sqlite_where=sa.text("awaiting_sampling = 1"),
            postgresql_where=sa.text("awaiting_sampling"),
        )
        batch_op.create_index(
            "ix_runs_lagging",
            ["id"],
            unique=False,
            sqlite_where=sa.text("derived_revision < revision"),
            postgresql_where=sa.text("derived_revision < revision"),
        )
        batch_op.create_index(batch_op.f("ix_runs_project_id_id"), ["project_id", "id"], unique=False)
        batch_op.create_index(
            batch_op.f("ix_runs_project_id_received_at"), ["project_id", "received_at"], unique=False
        )
        batch_op.create_index(
            batch_op.f("ix_runs_project_id_session_key"), ["project_id", "session_key"], unique=False
        )

    op.create_table(
        "run_metadata",
        sa.Column("run", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["run"], ["runs.id"], name=op.f("fk_run_metadata_run"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run", "name", name=op.f("pk_run_metadata")),
    )
    with op.batch_alter_table("run_metadata", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_run_metadata_name_value_run"), ["name", "value", "run"], unique=False
        )

    op.create_table(
        "run_records",
        sa.Column("run", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("record_id", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("signal", sa.Text(), nullable=False),
        sa.Column("resource", sa.LargeBinary(), nullable=False),
        sa.Column("scope", sa.LargeBinary(), nullable=False),
        sa.Column("payload", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["run"], ["runs.id"], name=op.f("fk_run_records_run"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run", "record_id", name=op.f("pk_run_records")),
    )
