"""Add an empty full-text index. What is already stored is marked as awaiting it, and the tick fills it."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import TSVECTOR

revision = "0028"
down_revision = "0027"

_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    for table, key, more in (("runs", "id", ""), ("evaluations", "serial", " AND label IS NOT NULL")):
        op.add_column(
            table, sa.Column("awaiting_index", sa.Boolean, nullable=False, server_default=sa.true())
        )
        op.create_index(
            f"ix_{table}_awaiting_index",
            table,
            [key],
            sqlite_where=sa.text(f"awaiting_index = 1{more}"),
            postgresql_where=sa.text(f"awaiting_index{more}"),
        )
    _create_terms_table("run_terms", "runs.id")
    _create_terms_table("explanation_terms", "evaluations.serial")
    op.create_table(
        "search_purges",
        sa.Column("serial", _SERIAL, primary_key=True),
        sa.Column("requested_at", sa.DateTime(timezone=True), nullable=False),
        sqlite_autoincrement=True,
    )


def _create_terms_table(name: str, owner: str) -> None:
    op.create_table(
        name,
        sa.Column("owner", _SERIAL, sa.ForeignKey(owner, ondelete="CASCADE"), primary_key=True),
        sa.Column("terms", sa.Text().with_variant(TSVECTOR(), "postgresql"), nullable=False),
    )
    index = f"{name}_index"
    if op.get_bind().dialect.name == "postgresql":
        op.create_index(
            index, name, ["terms"], postgresql_using="gin", postgresql_with={"gin_pending_list_limit": 512}
        )
        # ANALYZE would copy the commonest terms into pg_statistic, where no erasure reaches.
        op.execute(f"ALTER TABLE {name} ALTER COLUMN terms SET STATISTICS 0")
        return
    options = f"content={name}, content_rowid=owner, tokenize=ascii, detail=none, columnsize=0"
    op.execute(f"CREATE VIRTUAL TABLE {index} USING fts5(terms, {options})")
    # At the default of 4, a few new segments can keep a merge that has begun from going on.
    op.execute(f"INSERT INTO {index}({index}, rank) VALUES ('usermerge', 2)")
    add = f"INSERT INTO {index}(rowid, terms) VALUES (new.owner, new.terms)"
    remove = f"INSERT INTO {index}({index}, rowid, terms) VALUES ('delete', old.owner, old.terms)"
    op.execute(f"CREATE TRIGGER {name}_added AFTER INSERT ON {name} BEGIN {add}; END")
    op.execute(f"CREATE TRIGGER {name}_removed AFTER DELETE ON {name} BEGIN {remove}; END")
