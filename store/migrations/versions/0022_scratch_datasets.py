"""Mark the datasets that only hold cases while they are verified, and record when each is discarded."""

import sqlalchemy as sa
from alembic import op

revision = "0022"
down_revision = "0021"


def upgrade() -> None:
    op.add_column(
        "dataset_versions", sa.Column("scratch", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.add_column("dataset_versions", sa.Column("discard_at", sa.DateTime(timezone=True)))
    op.create_index("ix_dataset_versions_discard_at", "dataset_versions", ["discard_at"])
