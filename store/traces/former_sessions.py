"""Queries for the sessions that a run used to belong to.

A late span, or a change of settings, can give a run another session key. What was written about the first
session may still quote the run, so erasure has to know of it.
"""

from collections.abc import Collection, Iterable, Sequence

import sqlalchemy as sa

from store.bulk import among
from store.database import Connection, Row, upsert
from store.tables.traces import former_sessions, runs, runs_to_recheck


async def add(conn: Connection, pairs: Iterable[tuple[int, str]]) -> None:
    """Records each pair of a run's `runs.id` and a session key that the run no longer has."""
    if rows := [{"run": run, "session_key": session_key} for run, session_key in pairs]:
        await conn.execute(upsert(conn, former_sessions).on_conflict_do_nothing(), rows)


async def of_run(conn: Connection, run: int) -> set[str]:
    return set(await conn.scalars(sa.select(former_sessions.c.session_key).filter_by(run=run)))


async def to_recheck(conn: Connection, after: int, limit: int) -> Sequence[Row]:
    """The next runs that were stored before Jurat recorded former sessions, and may have left one."""
    queued = runs_to_recheck.c.run
    query = sa.select(*runs.c["id", "project_id", "run_id", "content_erased"]).join(runs_to_recheck)
    return (await conn.execute(query.where(queued > after).order_by(queued).limit(limit))).all()


async def to_recheck_among(conn: Connection, keys: Collection[int]) -> set[int]:
    return set(
        await conn.scalars(sa.select(runs_to_recheck.c.run).where(among(conn, runs_to_recheck.c.run, keys)))
    )


async def mark_rechecked(conn: Connection, run: int) -> None:
    await conn.execute(runs_to_recheck.delete().filter_by(run=run))
