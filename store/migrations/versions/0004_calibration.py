"""Trials, labels, review draws and evaluator memory."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "labels",
        sa.Column("serial", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("label_id", sa.Text(), nullable=False),
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("metric_name", sa.Text(), nullable=False),
        sa.Column("subject_kind", sa.Text(), nullable=False),
        sa.Column("subject_ref", sa.Text(), nullable=False),
        sa.Column("run_id", sa.Text(), nullable=True),
        sa.Column("passed", sa.Boolean(), nullable=False),
        sa.Column("note", sa.Text(), nullable=True),
        sa.Column("note_erased", sa.Boolean(), nullable=False),
        sa.Column("reviewer", sa.Text(), nullable=False),
        sa.Column("key_id", sa.Text(), nullable=False),
        sa.Column("chosen", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.project_id"], name=op.f("fk_labels_project_id")),
        sa.PrimaryKeyConstraint("serial", name=op.f("pk_labels")),
        sa.UniqueConstraint("label_id", name=op.f("uq_labels_label_id")),
    )
    with op.batch_alter_table("labels", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_labels_project_id_metric_name_serial"),
            ["project_id", "metric_name", "serial"],
            unique=False,
        )
        batch_op.create_index(
            batch_op.f("ix_labels_project_id_run_id"), ["project_id", "run_id"], unique=False
        )
        batch_op.create_index(
            batch_op.f("ix_labels_project_id_subject_ref_metric_name"),
            ["project_id", "subject_ref", "metric_name"],
            unique=False,
        )

    op.create_table(
        "trials",
        sa.Column("trial_id", sa.Text(), nullable=False),
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("draft_digest", sa.Text(), nullable=False),
        sa.Column("against", sa.Text(), nullable=True),
        sa.Column("pairings", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.project_id"], name=op.f("fk_trials_project_id")),
        sa.PrimaryKeyConstraint("trial_id", name=op.f("pk_trials")),
    )
    op.create_table(
        "memory_examples",
        sa.Column("example_id", sa.Text(), nullable=False),
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("evaluator_id", sa.Text(), nullable=False),
        sa.Column("subject_kind", sa.Text(), nullable=False),
        sa.Column("subject_ref", sa.Text(), nullable=False),
        sa.Column("run_id", sa.Text(), nullable=True),
        sa.Column("label_id", sa.Text(), nullable=False),
        sa.Column("passed", sa.Boolean(), nullable=False),
        sa.Column("note", sa.Text(), nullable=True),
        sa.Column("pieces", sa.Text(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id", "evaluator_id"],
            ["evaluators.project_id", "evaluators.evaluator_id"],
            name=op.f("fk_memory_examples_project_id_evaluator_id"),
        ),
        sa.PrimaryKeyConstraint("example_id", name=op.f("pk_memory_examples")),
    )
    with op.batch_alter_table("memory_examples", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_memory_examples_project_id_run_id"), ["project_id", "run_id"], unique=False
        )

    op.create_table(
        "memory_snapshots",
        sa.Column("serial", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("evaluator_id", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("example_ids", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id", "evaluator_id"],
            ["evaluators.project_id", "evaluators.evaluator_id"],
            name=op.f("fk_memory_snapshots_project_id_evaluator_id"),
        ),
        sa.PrimaryKeyConstraint("serial", name=op.f("pk_memory_snapshots")),
    )
    with op.batch_alter_table("memory_snapshots", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_memory_snapshots_project_id_evaluator_id_digest"),
            ["project_id", "evaluator_id", "digest"],
            unique=False,
        )

    op.create_table(
        "review_draws",
        sa.Column("serial", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("draw_id", sa.Text(), nullable=False),
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("evaluator_id", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("subject_kind", sa.Text(), nullable=False),
        sa.Column("subject_ref", sa.Text(), nullable=False),
        sa.Column("drawn_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("label_id", sa.Text(), nullable=True),
        sa.Column("skipped", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["label_id"], ["labels.label_id"], name=op.f("fk_review_draws_label_id"), ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(
            ["project_id", "evaluator_id", "version"],
            [
                "evaluator_versions.project_id",
                "evaluator_versions.evaluator_id",
                "evaluator_versions.version",
            ],
            name=op.f("fk_review_draws_project_id_evaluator_id_version"),
        ),
        sa.PrimaryKeyConstraint("serial", name=op.f("pk_review_draws")),
        sa.UniqueConstraint("draw_id", name=op.f("uq_review_draws_draw_id")),
        sa.UniqueConstraint(
            "project_id",
            "evaluator_id",
            "version",
            "subject_ref",
            "subject_kind",
            name="uq_review_draws_subject",
        ),
    )
    with op.batch_alter_table("review_draws", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_review_draws_label_id"), ["label_id"], unique=False)
