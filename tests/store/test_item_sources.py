from contextlib import aclosing

from alembic import command

from engine.datasets.items import Item
from store.database import Database, now
from store.erasure import items
from store.schema import alembic_config, migrate
from store.tables.datasets import dataset_items, dataset_versions
from store.tables.tenancy import organisations, projects

FIRST, SECOND, THIRD = (letter * 32 for letter in "abc")


async def test_items_that_earlier_releases_made_from_runs_are_found(database_url):
    stored = [
        Item(id=FIRST, input="The first release named no source."),
        Item(id="renamed", input="?", source_run_id=SECOND),
        Item(id="imported", input={"source_run_id": THIRD}),
    ]
    async with aclosing(Database(database_url)) as db:
        async with db.write() as conn:
            await conn.run_sync(lambda sync: command.upgrade(alembic_config(sync), "0029"))
            named = {"organisation_id": "o", "name": "o", "created_at": now()}
            await conn.execute(organisations.insert().values(named))
            await conn.execute(projects.insert().values(**named, project_id="p", is_first=True))
            version = {"dataset_id": "d", "version": 1, "digest": "", "item_count": 3, "created_at": now()}
            await conn.execute(dataset_versions.insert().values(key=1, project_id="p", **version))
            rows = [{"position": n, "item_id": each.id, "item": each} for n, each in enumerate(stored, 1)]
            await conn.execute(dataset_items.insert().values(dataset=1), rows)
        await migrate(db)
        async with db.read() as conn:
            found = await items.made_from(conn, "p", [FIRST, SECOND, THIRD])
    assert found == {("d", FIRST): [1], ("d", "renamed"): [1]}
