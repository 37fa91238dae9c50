"""The workers that are alive, and how many model calls each makes at once."""

from datetime import timedelta

import sqlalchemy as sa

from engine.admission.shares import Capacity
from store.database import Connection, now, upsert
from store.tables.admission import workers

REPORT_SECONDS = 10
_ALIVE_FOR = timedelta(seconds=3 * REPORT_SECONDS)


async def report(conn: Connection, worker_id: str, slots: int) -> None:
    insert = upsert(conn, workers).values(worker_id=worker_id, slots=slots, seen_at=now())
    await conn.execute(insert.on_conflict_do_update(index_elements=["worker_id"], set_={"seen_at": now()}))
    await conn.execute(workers.delete().where(workers.c.seen_at < now() - timedelta(days=1)))


async def remove(conn: Connection, worker_id: str) -> None:
    await conn.execute(workers.delete().filter_by(worker_id=worker_id))


async def capacity(conn: Connection) -> Capacity | None:
    query = sa.select(sa.func.count(), sa.func.sum(workers.c.slots))
    count, slots = (await conn.execute(query.where(workers.c.seen_at > now() - _ALIVE_FOR))).one()
    return Capacity(count, slots) if count else None
