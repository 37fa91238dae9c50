"""Index the runs that hold content."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    holding = sa.column("content_erased") == sa.false()
    op.create_index(
        "ix_runs_holding_content", "runs", ["received_at"], sqlite_where=holding, postgresql_where=holding
    )
