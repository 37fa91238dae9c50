"""Make the search index smaller. What it held is marked as awaiting it, and the tick indexes that again."""

from alembic import op

revision = "0039"
down_revision = "0038"


def upgrade() -> None:
    for name, table, key in (("run_terms", "runs", "id"), ("explanation_terms", "evaluations", "serial")):
        op.execute(f"UPDATE {table} SET awaiting_index = true WHERE {key} IN (SELECT owner FROM {name})")
        if op.get_bind().dialect.name == "postgresql":
            _store_as_text(name)


def _store_as_text(name: str) -> None:
    """A stored tsvector takes three more bytes for each term."""
    op.execute(f"TRUNCATE {name}")
    op.execute(f"DROP INDEX {name}_index")
    op.execute(f"ALTER TABLE {name} ALTER COLUMN terms TYPE text")
    options = "gin_pending_list_limit = 512"
    op.execute(f"CREATE INDEX {name}_index ON {name} USING gin ((terms::tsvector)) WITH ({options})")
    # ANALYZE would copy the commonest terms into pg_statistic, where no erasure reaches.
    op.execute(f"ALTER INDEX {name}_index ALTER COLUMN 1 SET STATISTICS 0")
