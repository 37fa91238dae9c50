"""Datasets and experiments."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "baselines",
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("dataset_id", sa.Text(), nullable=False),
        sa.Column("experiment_id", sa.Text(), nullable=False),
        sa.Column("promoted_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("promoted_by", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.project_id"], name=op.f("fk_baselines_project_id")
        ),
        sa.PrimaryKeyConstraint("project_id", "dataset_id", name=op.f("pk_baselines")),
    )
    op.create_table(
        "dataset_versions",
        sa.Column("key", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("dataset_id", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("item_count", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.project_id"], name=op.f("fk_dataset_versions_project_id")
        ),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_dataset_versions")),
        sa.UniqueConstraint(
            "project_id",
            "dataset_id",
            "version",
            name=op.f("uq_dataset_versions_project_id_dataset_id_version"),
        ),
    )
    op.create_table(
        "dataset_items",
        sa.Column("dataset", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("item_id", sa.Text(), nullable=False),
        sa.Column("item", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["dataset"], ["dataset_versions.key"], name=op.f("fk_dataset_items_dataset")),
        sa.PrimaryKeyConstraint("dataset", "position", name=op.f("pk_dataset_items")),
        sa.UniqueConstraint("dataset", "item_id", name=op.f("uq_dataset_items_dataset_item_id")),
    )
    op.create_table(
        "experiments",
        sa.Column("serial", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("experiment_id", sa.Text(), nullable=False),
        sa.Column("dataset", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("evaluators", sa.Text(), nullable=False),
        sa.Column("repetitions", sa.Integer(), nullable=False),
        sa.Column("keep_outputs", sa.Boolean(), nullable=False),
        sa.Column("trace_wait_seconds", sa.Double(), nullable=False),
        sa.Column("gate", sa.Text(), nullable=True),
        sa.Column("baseline_name", sa.Text(), nullable=True),
        sa.Column("baseline_is_file", sa.Boolean(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("closed", sa.Boolean(), nullable=False),
        sa.Column("untraced", sa.Integer(), nullable=False),
        sa.Column("target_key_id", sa.Text(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("finished_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(["dataset"], ["dataset_versions.key"], name=op.f("fk_experiments_dataset")),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.project_id"], name=op.f("fk_experiments_project_id")
        ),
        sa.PrimaryKeyConstraint("serial", name=op.f("pk_experiments")),
        sa.UniqueConstraint(
            "project_id", "experiment_id", name=op.f("uq_experiments_project_id_experiment_id")
        ),
    )
    with op.batch_alter_table("experiments", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_experiments_due_at"), ["due_at"], unique=False)
        batch_op.create_index(
            batch_op.f("ix_experiments_project_id_serial"), ["project_id", "serial"], unique=False
        )

    op.create_table(
        "answers",
        sa.Column("serial", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("experiment", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("item_id", sa.Text(), nullable=False),
        sa.Column("repetition", sa.Integer(), nullable=False),
        sa.Column("subject_ref", sa.Text(), nullable=False),
        sa.Column("stage", sa.Text(), nullable=False),
        sa.Column("crash", sa.Text(), nullable=True),
        sa.Column("run_id", sa.Text(), nullable=True),
        sa.Column("answered_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("ready_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("output", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["experiment"], ["experiments.serial"], name=op.f("fk_answers_experiment")),
        sa.PrimaryKeyConstraint("serial", name=op.f("pk_answers")),
        sa.UniqueConstraint(
            "experiment", "item_id", "repetition", name=op.f("uq_answers_experiment_item_id_repetition")
        ),
    )
    with op.batch_alter_table("answers", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_answers_run_id"), ["run_id"], unique=False)
        batch_op.create_index(
            batch_op.f("ix_answers_experiment_serial"), ["experiment", "serial"], unique=False
        )
        batch_op.create_index(
            batch_op.f("ix_answers_experiment_stage_ready_at"),
            ["experiment", "stage", "ready_at"],
            unique=False,
        )

    op.create_table(
        "baseline_files",
        sa.Column("experiment", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("scorecard", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["experiment"], ["experiments.serial"], name=op.f("fk_baseline_files_experiment")
        ),
        sa.PrimaryKeyConstraint("experiment", name=op.f("pk_baseline_files")),
    )
