"""Index lists."""

from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    with op.batch_alter_table("evaluations", schema=None) as batch_op:
        batch_op.drop_index(batch_op.f("ix_evaluations_project_id_subject_ref"))
        batch_op.create_index(
            batch_op.f("ix_evaluations_project_id_created_at"), ["project_id", "created_at"], unique=False
        )
        batch_op.create_index(
            batch_op.f("ix_evaluations_project_id_label"), ["project_id", "label"], unique=False
        )
        batch_op.create_index(
            batch_op.f("ix_evaluations_project_id_subject_ref_evaluator_id_version"),
            ["project_id", "subject_ref", "evaluator_id", "version"],
            unique=False,
        )
