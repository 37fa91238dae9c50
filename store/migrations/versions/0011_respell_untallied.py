"""Respell the condition of the untallied entries' index."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.drop_index("ix_ledger_untallied", "ledger")
    op.create_index(
        "ix_ledger_untallied",
        "ledger",
        ["project_id", "minute"],
        sqlite_where=sa.text("counted = (NOT tallied)"),
        postgresql_where=sa.text("counted = (NOT tallied)"),
    )
