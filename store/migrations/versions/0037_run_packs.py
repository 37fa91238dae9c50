"""Add an empty table for compressed runs. No row is read or rewritten here: the tick moves them."""

import sqlalchemy as sa
from alembic import op

revision = "0037"
down_revision = "0036"


def upgrade() -> None:
    op.create_table(
        "run_packs",
        sa.Column("run", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("day", sa.Integer, primary_key=True),
        sa.Column("record_ids", sa.Text, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
        postgresql_partition_by="LIST (day)",
    )
    if op.get_bind().dialect.name == "postgresql":
        # It is compressed already. And ANALYZE would copy small packs to where no erasure reaches.
        op.execute("ALTER TABLE run_packs ALTER data SET STORAGE EXTERNAL")
        op.execute("CREATE TABLE run_packs_0 PARTITION OF run_packs FOR VALUES IN (0)")
        op.execute("ALTER TABLE run_packs ALTER data SET STATISTICS 0")
    op.add_column("runs", sa.Column("pack_day", sa.Integer))
