"""Tables for the terms of runs and explanations. See `engine.search.terms`.

Each has a full-text index, `NAME_index`, that only the migrations describe. On PostgreSQL it is a GIN index
of the terms cast to a tsvector, and on SQLite an FTS5 table that triggers keep up to date.
"""

import sqlalchemy as sa

from store.columns import Serial, UtcDateTime, metadata
from store.tables.evaluations import evaluations
from store.tables.traces import runs


def _terms_table(name: str, owner: sa.Column[int]) -> sa.Table:
    return sa.Table(
        name,
        metadata,
        sa.Column("owner", Serial, sa.ForeignKey(owner, ondelete="CASCADE"), primary_key=True),
        sa.Column("checksums", sa.Text, nullable=False),
    )


run_terms = _terms_table("run_terms", runs.c.id)
explanation_terms = _terms_table("explanation_terms", evaluations.c.serial)

# On SQLite, each deletion whose terms the FTS5 tables may still hold. See `store.search.purging`.
search_purges = sa.Table(
    "search_purges",
    metadata,
    sa.Column("serial", Serial, primary_key=True),
    sa.Column("requested_at", UtcDateTime, nullable=False),
    sqlite_autoincrement=True,
)
