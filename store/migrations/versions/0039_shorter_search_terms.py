"""Empty the search index, to make it smaller. What it held is marked as awaiting it, and the tick fills it.

The column's new name stops an old worker, which would fill it with terms that no search asks for.
"""

from alembic import op

revision = "0039"
down_revision = "0038"


def upgrade() -> None:
    for name, table, key in (("run_terms", "runs", "id"), ("explanation_terms", "evaluations", "serial")):
        op.execute(f"ALTER TABLE {name} RENAME COLUMN terms TO checksums")
        indexed = f"NOT awaiting_index AND {key} IN (SELECT owner FROM {name})"
        op.execute(f"UPDATE {table} SET awaiting_index = true WHERE {indexed}")
        (_empty_postgresql if op.get_bind().dialect.name == "postgresql" else _empty_sqlite)(name)


def _empty_postgresql(name: str) -> None:
    op.execute(f"TRUNCATE {name}")
    op.execute(f"DROP INDEX {name}_index")
    # A stored tsvector takes three more bytes for each term.
    op.execute(f"ALTER TABLE {name} ALTER COLUMN checksums TYPE text")
    options = "gin_pending_list_limit = 512"
    op.execute(f"CREATE INDEX {name}_index ON {name} USING gin ((checksums::tsvector)) WITH ({options})")
    # ANALYZE would copy the commonest terms into pg_statistic, where no erasure reaches.
    op.execute(f"ALTER INDEX {name}_index ALTER COLUMN 1 SET STATISTICS 0")


def _empty_sqlite(name: str) -> None:
    index = f"{name}_index"
    for statement in (f"DROP TRIGGER {name}_added", f"DROP TRIGGER {name}_removed", f"DROP TABLE {index}"):
        op.execute(statement)
    op.execute(f"DELETE FROM {name}")
    options = f"content={name}, content_rowid=owner, tokenize=ascii, detail=none, columnsize=0"
    op.execute(f"CREATE VIRTUAL TABLE {index} USING fts5(checksums, {options})")
    # At the default of 4, a few new segments can keep a merge that has begun from going on.
    op.execute(f"INSERT INTO {index}({index}, rank) VALUES ('usermerge', 2)")
    add = f"INSERT INTO {index}(rowid, checksums) VALUES (new.owner, new.checksums)"
    remove = f"INSERT INTO {index}({index}, rowid, checksums) VALUES ('delete', old.owner, old.checksums)"
    op.execute(f"CREATE TRIGGER {name}_added AFTER INSERT ON {name} BEGIN {add}; END")
    op.execute(f"CREATE TRIGGER {name}_removed AFTER DELETE ON {name} BEGIN {remove}; END")
