import asyncio

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from store.database import Database
from store.schema import SchemaMismatch, all_tables, is_in_tables, migrate, require_current


async def test_the_migrations_build_exactly_the_tables(db):
    async with db.read() as conn:
        differences = await conn.run_sync(
            lambda c: compare_metadata(
                MigrationContext.configure(c, opts={"include_name": is_in_tables}), all_tables()
            )
        )
    assert differences == []


async def test_an_unmigrated_database_is_refused_until_migrated(database_url):
    db = Database(database_url)
    with pytest.raises(SchemaMismatch, match="jurat migrate"):
        await require_current(db)
    await asyncio.gather(migrate(db), migrate(db))
    await require_current(db)
    await db.aclose()


async def test_a_database_of_a_newer_release_is_not_touched(db):
    async with db.write() as conn:
        await conn.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(SchemaMismatch, match="newer Jurat"):
        await migrate(db)


def test_an_unknown_kind_of_database_url_is_refused_without_its_password():
    with pytest.raises(ValueError, match="postgresql://") as refusal:
        Database("mysql://root:hunter2@127.0.0.1/jurat")
    assert "hunter2" not in str(refusal.value)
