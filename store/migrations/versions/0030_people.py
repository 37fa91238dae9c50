"""Add people's sign-ins, keys' expiry and last use, and who made a key or an evaluator version."""

import sqlalchemy as sa
from alembic import op

revision = "0030"
down_revision = "0029"


def upgrade() -> None:
    op.add_column("api_keys", sa.Column("expires_at", sa.DateTime(timezone=True)))
    op.add_column("api_keys", sa.Column("last_used_at", sa.DateTime(timezone=True)))
    op.add_column("api_keys", sa.Column("created_by", sa.Text))
    op.add_column("api_keys", sa.Column("person", sa.Text))
    op.add_column("evaluator_versions", sa.Column("created_by", sa.Text))
    with op.batch_alter_table("sign_ins") as table:
        table.alter_column("key_id", existing_type=sa.Text, nullable=True)
        table.add_column(sa.Column("person", sa.Text))
