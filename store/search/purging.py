"""Removes deleted terms from SQLite's FTS5 tables. On PostgreSQL, autovacuum does that.

FTS5 only marks a deleted row's terms, and drops them when it merges all its segments into one. Its
`secure-delete` option would do it at once, but needs SQLite 3.42 and leaves a file that older ones refuse.
"""

from datetime import timedelta

import sqlalchemy as sa

from store.database import Connection, Database, now
from store.tables.search import explanation_terms, run_terms, search_purges

_TABLES = (run_terms, explanation_terms)
_PAGES_A_STEP = 200
_ROWS_A_TICK = 100
_LONGEST_WAIT = timedelta(hours=1)
_FIRST = sa.select(search_purges.c.requested_at).order_by(search_purges.c.serial).limit(1)


async def request(conn: Connection) -> None:
    if conn.dialect.name == "sqlite":
        await conn.execute(search_purges.insert().values(requested_at=now()))


async def purge_if_due(db: Database, tick: timedelta) -> None:
    """Merges each FTS5 table, in steps short enough to hold up no other writer.

    That rewrites it, and retention may erase a run at every tick. So the larger it is, the longer this waits.
    """
    async with db.read() as conn:
        if conn.dialect.name != "sqlite" or (first := await conn.scalar(_FIRST)) is None:
            return
        last = await conn.scalar(sa.select(sa.func.max(search_purges.c.serial)))
        rows = sum([await conn.scalar(sa.select(sa.func.count()).select_from(each)) or 0 for each in _TABLES])
    if now() < first + min(tick * (rows // _ROWS_A_TICK), _LONGEST_WAIT):
        return
    for table in _TABLES:
        # A negative number starts a merge of every segment, and a positive one goes on.
        pages = -_PAGES_A_STEP
        while await _merge(db, f"{table.name}_index", pages):
            pages = _PAGES_A_STEP
    async with db.write() as conn:
        await conn.execute(search_purges.delete().where(search_purges.c.serial <= last))


async def _merge(db: Database, name: str, pages: int) -> bool:
    """Returns whether there was anything to merge. The command itself counts as one change."""
    changes = sa.select(sa.func.total_changes())
    async with db.write() as conn:
        before = (await conn.execute(changes)).scalar_one()
        await conn.exec_driver_sql(f"INSERT INTO {name}({name}, rank) VALUES ('merge', {pages})")
        return bool((await conn.execute(changes)).scalar_one() - before > 1)
