"""On PostgreSQL, `run_packs` has a partition for each day on which packs were written.

A day is named by its date in UTC, such as 20260131. Once no pack is left in it, it is dropped, which gives
its disk back at once and leaves nothing for a vacuum. `UNDATED` is a partition that always exists. It takes
erased runs, which would keep a day alive, and all packs if the day's partition cannot be made.

Every statement here runs in a transaction, with settings that end with it, so a pooler changes nothing.
"""

import time
from contextlib import suppress
from datetime import datetime, timedelta
from weakref import WeakKeyDictionary

import sqlalchemy as sa
import structlog

from store.database import Connection, Database, StoreUnavailable, now, take_lock

log = structlog.get_logger(__name__)

UNDATED = 0

_RECHECK_SECONDS = 60
_LOCK_WAIT = "SET LOCAL lock_timeout = '500ms'"
"""Ingestion queues behind a waiting DROP. This is less than `deadlock_timeout`, so the DROP gives way."""
_DAYS = sa.text(
    "SELECT substr(relname, length('run_packs_') + 1)::int, pg_has_role(relowner, 'USAGE') "
    "FROM pg_inherits JOIN pg_class ON oid = inhrelid "
    "WHERE inhparent = 'run_packs'::regclass AND relname ~ '^run_packs_[0-9]{8}$' ORDER BY 1"
)
_chosen: WeakKeyDictionary[Database, tuple[int, float]] = WeakKeyDictionary()
"""Each database's last answer from `for_writing`, and when that was."""


def today(conn: Connection) -> int:
    """Where a pack that was written today most likely is."""
    return _day_of(now()) if conn.dialect.name == "postgresql" else UNDATED


async def for_writing(db: Database) -> int:
    """Returns the day for new packs, and makes its partition if need be. Call it outside a transaction."""
    if not db.is_postgres:
        return UNDATED
    wanted, (day, since) = _day_of(now()), _chosen.get(db, (None, 0.0))
    if day in (wanted, UNDATED) and time.monotonic() < since + _RECHECK_SECONDS:
        return day
    try:
        async with db.write() as conn:
            await _create(conn, wanted)
    except (StoreUnavailable, sa.exc.DBAPIError) as error:
        if day != UNDATED:
            log.warning("no partition could be made for today's spans", exc_info=error)
        wanted = UNDATED
    _chosen[db] = wanted, time.monotonic()
    return wanted


async def drop_empty(db: Database) -> None:
    """Drops the past days that hold no pack. One that is in use, as by a backup, is left for next time."""
    if not db.is_postgres:
        return
    # A writer that chose its day just before midnight may still be at work.
    in_use_from = _day_of(now() - timedelta(hours=1))
    async with db.read() as conn:
        own = [day for day, is_owner in await conn.execute(_DAYS) if is_owner and day < in_use_from]
        empty = await _empty_among(conn, own)
    with suppress(StoreUnavailable):
        for day in empty:
            async with db.write() as conn:
                await _drop(conn, day)


async def _create(conn: Connection, day: int) -> None:
    await conn.exec_driver_sql(_LOCK_WAIT)
    await take_lock(conn, "create a day of run_packs")
    if day not in set(await conn.scalars(_DAYS)):
        # Attaching holds up no reader or writer, where CREATE TABLE ... PARTITION OF would hold up all.
        for statement in (
            f"CREATE TABLE run_packs_{day} (LIKE run_packs INCLUDING STORAGE)",
            f"ALTER TABLE run_packs_{day} ALTER data SET STATISTICS 0",
            f"ALTER TABLE run_packs ATTACH PARTITION run_packs_{day} FOR VALUES IN ({day})",
        ):
            await conn.exec_driver_sql(statement)


async def _drop(conn: Connection, day: int) -> None:
    # This lock holds up nobody. Waiting for it past `deadlock_timeout` makes autovacuum leave the partition.
    await conn.exec_driver_sql("SET LOCAL lock_timeout = '3s'")
    await conn.exec_driver_sql(f"LOCK TABLE run_packs_{day} IN SHARE UPDATE EXCLUSIVE MODE")
    await conn.exec_driver_sql(_LOCK_WAIT)
    await conn.exec_driver_sql("LOCK TABLE ONLY run_packs IN ACCESS EXCLUSIVE MODE")
    # A process whose clock is behind may have written to it since it was found empty.
    if await _empty_among(conn, [day]):
        await conn.exec_driver_sql(f"DROP TABLE run_packs_{day}")


async def _empty_among(conn: Connection, days: list[int]) -> list[int]:
    # With `min`, PostgreSQL reads the index, and not a day's worth of deleted rows.
    each = [f"SELECT {day} FROM run_packs_{day} HAVING min(run) IS NULL" for day in days]
    return list(await conn.scalars(sa.text(" UNION ALL ".join(each)))) if each else []


def _day_of(moment: datetime) -> int:
    return moment.year * 10_000 + moment.month * 100 + moment.day
