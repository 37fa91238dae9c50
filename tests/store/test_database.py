import asyncio
from contextlib import aclosing

import pytest
import sqlalchemy as sa

from store import database
from store.database import Database, StoreUnavailable


@pytest.fixture
async def sqlite(tmp_path):
    yield (db := Database(f"sqlite:///{tmp_path / 'jurat.db'}"))
    await db.aclose()


async def test_in_a_burst_no_writer_is_overtaken(sqlite):
    served, tasks = [], []

    async def write(number):
        async with sqlite.write():
            served.append(number)

    for number in range(300):
        tasks.append(asyncio.create_task(write(number)))
        await asyncio.sleep(0)
    await asyncio.gather(*tasks)
    assert served == list(range(300))


async def test_one_partys_burst_keeps_only_two_writes_ahead_of_anothers(sqlite):
    served = []

    async def write(party):
        async with sqlite.write(party):
            served.append(party)

    await asyncio.gather(*map(write, ["busy"] * 50 + ["quiet", None]))
    assert served == ["busy", "busy", "quiet", None, *["busy"] * 48]


async def test_a_write_that_fails_or_is_cancelled_leaves_nothing_and_holds_no_lock(sqlite):
    async with sqlite.write() as conn:
        await conn.exec_driver_sql("CREATE TABLE numbers (n)")
    inserted = asyncio.Event()

    async def write(then):
        async with sqlite.write() as conn:
            await conn.exec_driver_sql("INSERT INTO numbers VALUES (1)")
            inserted.set()
            await conn.exec_driver_sql(then)

    counting = "WITH c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c LIMIT 500000) SELECT max(n) FROM c"
    task = asyncio.create_task(write(counting))
    await inserted.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    with pytest.raises(sa.exc.OperationalError):
        await write("SELECT * FROM absent")
    async with sqlite.write() as conn:
        assert (await conn.exec_driver_sql("SELECT * FROM numbers")).all() == []


async def test_a_connection_that_the_server_dropped_while_idle_is_replaced(db, database_url):
    await db.ping()
    if database_url.startswith("sqlite"):
        pytest.skip("SQLite has no server.")
    async with aclosing(Database(database_url)) as other, other.read() as conn:
        dropped = await conn.exec_driver_sql(
            "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity "
            "WHERE datname = current_database() AND pid != pg_backend_pid()"
        )
        assert True in dropped.scalars().all()
    await db.ping()


async def test_a_writer_that_waits_too_long_gives_up_and_keeps_no_turn(sqlite, monkeypatch):
    monkeypatch.setattr(database, "_WAIT_SECONDS", 0.01)
    async with sqlite.write():
        with pytest.raises(StoreUnavailable):
            async with sqlite.write():
                pass
    async with sqlite.write() as conn:
        assert conn.in_transaction()


async def test_a_statement_that_can_never_work_is_not_an_outage(db):
    too_many_columns = sa.select(*(sa.literal_column("1").label(f"c{n}") for n in range(3000)))
    with pytest.raises(sa.exc.OperationalError):
        async with db.read() as conn:
            await conn.execute(too_many_columns)
