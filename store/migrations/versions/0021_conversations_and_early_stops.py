"""Record the digest of a dataset's conversations, and whether an experiment may stop early and did."""

import sqlalchemy as sa
from alembic import op

revision = "0021"
down_revision = "0020"


def upgrade() -> None:
    op.add_column("dataset_versions", sa.Column("conversation_digest", sa.Text))
    op.add_column("experiments", sa.Column("shuffle_seed", sa.Text))
    op.add_column(
        "experiments", sa.Column("stopped_early", sa.Boolean, nullable=False, server_default=sa.false())
    )
