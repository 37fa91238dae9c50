"""The runs that the sampler has yet to look at. A run joins when it arrives, and again whenever it grows.

It is a flag on the run and not a cursor, so the order in which runs commit does not matter.
"""

from collections.abc import Collection
from datetime import datetime

import sqlalchemy as sa

from store.database import Connection, Row, now
from store.tables.traces import AWAITING_SAMPLING, LAGGING, runs
from store.traces.runs import StoredRun, from_row

_col = runs.c


async def any_settled(conn: Connection) -> bool:
    return (await conn.execute(_settled(1))).first() is not None


async def first_settled(conn: Connection, limit: int) -> list[Row]:
    """Returns each run's `id` and `project_id`."""
    return list(await conn.execute(_settled(limit)))


async def take_settled(conn: Connection, keys: Collection[int]) -> list[Row]:
    """Dequeues those of the runs that are still settled, and returns them. A locked one stays queued."""
    query = _settled(len(keys)).where(_col.id.in_(keys)).with_for_update(key_share=True, skip_locked=True)
    rows = (await conn.execute(query)).all()
    await conn.execute(
        runs.update().where(_col.id.in_([row.id for row in rows])).values(awaiting_sampling=False)
    )
    return list(rows)


async def by_keys(conn: Connection, keys: Collection[int]) -> list[StoredRun]:
    return [from_row(row) for row in await conn.execute(runs.select().where(_col.id.in_(keys)))]


async def swept_among(conn: Connection, keys: Collection[int]) -> list[StoredRun]:
    """Returns the runs that are not in the queue. The sampler will come to the others anyway."""
    swept = runs.select().where(_col.id.in_(keys), ~_col.awaiting_sampling)
    return [from_row(row) for row in await conn.execute(swept)]


async def contains(conn: Connection, key: int) -> bool:
    return bool(await conn.scalar(sa.select(_col.awaiting_sampling).where(_col.id == key)))


async def count_unsettled(conn: Connection, project_id: str, at: datetime) -> int:
    by_project = sa.select(_col.project_id).where(AWAITING_SAMPLING, _col.settles_at > at)
    return list(await conn.scalars(by_project)).count(project_id)


async def last_arrivals(
    conn: Connection, project_id: str, session_keys: Collection[str]
) -> dict[str, datetime]:
    """Returns when each session's latest span arrived from production."""
    query = sa.select(_col.session_key, sa.func.max(_col.received_at)).group_by(_col.session_key)
    query = query.where(~_col.experiment_run)
    rows = await conn.execute(query.where(_col.project_id == project_id, _col.session_key.in_(session_keys)))
    return dict(rows.all())


def _settled(limit: int) -> sa.Select[int, str]:
    query = sa.select(_col.id, _col.project_id).where(AWAITING_SAMPLING, _col.settles_at <= now(), ~LAGGING)
    return query.order_by(_col.settles_at).limit(limit)
