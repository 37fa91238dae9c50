from engine.pricing import Prices
from engine.traces.reader import RunReader
from store.tables.traces import runs
from store.tenancy import projects
from store.traces.ingestion import ingest
from store.traces.spans import Settling
from tests.support.databases import run_migration
from tests.support.spans import agent, chat, tool, trace


async def test_the_upgrade_records_the_models_and_tools_of_stored_runs_as_ingestion_does(db):
    async with db.write() as conn:
        project_id = (await projects.ensure_first(conn)).project_id
    sent = trace(agent(chat(model="small"), tool('look"up é', error="No."), tool("search")))
    await ingest(db, RunReader(Prices()), project_id, sent.records(), Settling())
    async with db.write() as conn:
        ingested = (await conn.exec_driver_sql("SELECT step_values FROM runs")).scalar()
        await conn.exec_driver_sql("ALTER TABLE runs DROP COLUMN step_values")
        await conn.exec_driver_sql("ALTER TABLE monitors DROP COLUMN findings")

    await run_migration(db, "0025_step_values_and_findings")

    async with db.read() as conn:
        assert (await conn.exec_driver_sql("SELECT step_values FROM runs")).scalar() == ingested
        assert (await conn.execute(runs.select())).one().step_values == (
            ("step:model", "small"),
            ("step:tool", 'look"up é'),
            ("step:tool", "search"),
            ("step:tool_error", 'look"up é'),
        )
