"""Record the digest of a dataset version's metadata."""

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    op.add_column("dataset_versions", sa.Column("metadata_digest", sa.Text))
