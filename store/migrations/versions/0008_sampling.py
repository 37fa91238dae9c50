"""Add sampling rules, backfills and their backlogs."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "backlog",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("subject_ref", sa.Text(), nullable=False),
        sa.Column("lane", sa.Text(), nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("outages", sa.Integer(), nullable=False),
        sa.Column("evaluation_id", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("job_id", "subject_ref", name=op.f("pk_backlog")),
    )
    op.create_index("ix_backlog_job_id_lane_due_at", "backlog", ["job_id", "lane", "due_at"])

    op.create_table(
        "last_tick",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("ticked_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("overdue_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_last_tick")),
    )
    op.create_table(
        "holds",
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("model_profile", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.Column("since", sa.DateTime(timezone=True), nullable=False),
        sa.Column("probe_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.project_id"], name=op.f("fk_holds_project_id")),
        sa.PrimaryKeyConstraint("project_id", "model_profile", "model", name=op.f("pk_holds")),
    )
    op.create_table(
        "pauses",
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("paused_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("paused_by", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.project_id"], name=op.f("fk_pauses_project_id")),
        sa.PrimaryKeyConstraint("project_id", name=op.f("pk_pauses")),
    )
    op.create_table(
        "backfills",
        sa.Column("serial", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("backfill_id", sa.Text(), nullable=False),
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("evaluator_id", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("terms", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("total", sa.BigInteger(), nullable=False),
        sa.Column("counts", sa.Text(), nullable=False),
        sa.Column("before_key", sa.BigInteger(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("finished_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["project_id", "evaluator_id", "version"],
            [
                "evaluator_versions.project_id",
                "evaluator_versions.evaluator_id",
                "evaluator_versions.version",
            ],
            name=op.f("fk_backfills_project_id_evaluator_id_version"),
        ),
        sa.PrimaryKeyConstraint("serial", name=op.f("pk_backfills")),
        sa.UniqueConstraint("backfill_id", name=op.f("uq_backfills_backfill_id")),
    )
    op.create_index("ix_backfills_project_id_serial", "backfills", ["project_id", "serial"])
    op.create_index("ix_backfills_state", "backfills", ["state"])

    op.create_table(
        "rules",
        sa.Column("rule_id", sa.Text(), nullable=False),
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("evaluator_id", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("subject_kind", sa.Text(), nullable=False),
        sa.Column("judged", sa.Boolean(), nullable=False),
        sa.Column("terms", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("covers_from", sa.DateTime(timezone=True), nullable=False),
        sa.Column("onset", sa.Text(), nullable=False),
        sa.Column("runs_seen", sa.BigInteger(), nullable=False),
        sa.Column("runs_matched", sa.BigInteger(), nullable=False),
        sa.Column("runs_selected", sa.BigInteger(), nullable=False),
        sa.Column("last_started_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("last_unscored", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["project_id", "evaluator_id", "version"],
            [
                "evaluator_versions.project_id",
                "evaluator_versions.evaluator_id",
                "evaluator_versions.version",
            ],
            name=op.f("fk_rules_project_id_evaluator_id_version"),
        ),
        sa.PrimaryKeyConstraint("rule_id", name=op.f("pk_rules")),
    )
    op.create_index("ix_rules_project_id", "rules", ["project_id"])
