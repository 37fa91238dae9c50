"""Keep a judge's words and the call's outcome with an approval, and a holder and a note with a draw."""

import sqlalchemy as sa
from alembic import op

revision = "0035"
down_revision = "0034"


def upgrade() -> None:
    op.add_column("approvals", sa.Column("judge_said", sa.Text))
    op.add_column("approvals", sa.Column("call_outcome", sa.Text))
    op.add_column("review_draws", sa.Column("held_by", sa.Text))
    op.add_column("review_draws", sa.Column("held_until", sa.DateTime(timezone=True)))
    op.add_column("review_draws", sa.Column("note", sa.Text))
    has_note = sa.text("note IS NOT NULL")
    op.create_index(
        "ix_review_draws_notes",
        "review_draws",
        ["project_id", "subject_ref"],
        sqlite_where=has_note,
        postgresql_where=has_note,
    )
