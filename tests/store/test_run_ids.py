"""The ledger outlives runs, so a deleted run's `runs.id` must never be given to another."""

import pytest
import sqlalchemy as sa
from alembic.command import upgrade

from services.traces import erasure
from store.database import Database
from store.monitoring import tallies
from store.monitoring.values import TallyFilter
from store.schema import migrate
from store.tables.traces import run_records, runs
from store.tenancy import projects
from store.traces import spans
from tests.support.captures import READER
from tests.support.databases import POSTGRES, migrate_to, run_migration
from tests.support.scores import PASS, scorer
from tests.support.spans import support_run


async def scored_by_release(scores):
    async with scores.db.read() as conn:
        found = await tallies.by_slice(conn, scores.project_id, TallyFilter(), "release", 10)
    return {release: tally.scored for groups in found.values() for release, tally in groups.items()}


async def two_projects(db):
    async with db.write() as conn:
        made = [await projects.create_organisation(conn, name, name) for name in ("one", "two")]
    return [await scorer(db, project) for project in made]


async def test_a_deleted_runs_score_is_not_joined_to_another_projects_run(db):
    mine, theirs = await two_projects(db)
    [run_id] = await mine.stream([PASS], release="mine")
    await erasure.erase_run(db, READER, mine.project_id, run_id, with_spans=True)
    await theirs.runs(1, release="theirs")
    assert await scored_by_release(mine) == {None: 1}


@pytest.mark.skipif(bool(POSTGRES), reason="PostgreSQL never reused an id.")
async def test_the_upgrade_undoes_wrong_joins_skips_remembered_ids_and_keeps_every_span(
    database_url, monkeypatch
):
    db = Database(database_url)
    await migrate_to(db, "0013")
    # Today's code needs the columns of these migrations to write the old rows.
    for later in (
        "0017_batches",
        "0018_count_cut_evidence",
        "0022_scratch_datasets",
        "0028_search",
        "0030_people",
        "0032_erasures",
        "0037_run_packs",
    ):
        await run_migration(db, later)
    mine, theirs = await two_projects(db)
    _, *deleted = await mine.stream([PASS] * 4, release="mine")
    indexes = sa.text("SELECT sql FROM sqlite_master WHERE type = 'index' AND tbl_name = 'runs'")
    async with db.write() as conn:
        await conn.execute(runs.delete().where(runs.c.run_id.in_(deleted)))
        await spans.insert(conn, [(1, 1, support_run().records())])
        before = set(await conn.scalars(indexes))
    await theirs.runs(1, release="theirs")
    await mine.runs(1, release="newer")
    assert await scored_by_release(mine) == {"mine": 1, "theirs": 1, "newer": 1, None: 1}

    monkeypatch.setattr("store.schema.command.upgrade", lambda config, _: upgrade(config, "0014"))
    await migrate(db)
    await theirs.runs(1, release="newest")

    assert await scored_by_release(mine) == {"mine": 1, None: 3}
    count = sa.select(sa.func.count()).select_from(run_records)
    async with db.write() as conn:
        assert (await conn.scalar(count), set(await conn.scalars(indexes))) == (4, before)
        await conn.execute(runs.delete())
        assert await conn.scalar(count) == 0
    await db.aclose()
