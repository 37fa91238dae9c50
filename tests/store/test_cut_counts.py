from engine.evaluations.evaluation import ExecutionResult
from engine.evaluations.provenance import Provenance
from store.monitoring import tallies
from store.monitoring.values import TallyFilter
from store.tenancy import projects
from tests.support.databases import run_migration
from tests.support.scores import PASS, scorer


async def test_the_upgrade_counts_the_cuts_of_results_that_are_already_summed(db):
    async with db.write() as conn:
        project = await projects.create_organisation(conn, "one", "one")
    scores = await scorer(db, project)
    await scores.stream([PASS] * 2)
    scores.finding = lambda outcome: ExecutionResult(outcome, Provenance("digest", evidence_cut=True))
    await scores.stream([PASS] * 3)
    async with db.write() as conn:
        await tallies.fold(conn)
    await scores.stream([PASS])
    async with db.write() as conn:
        for table in ("evaluations", "ledger", "tallies"):
            await conn.exec_driver_sql(f"ALTER TABLE {table} DROP COLUMN evidence_cut")

    await run_migration(db, "0018_count_cut_evidence")

    async with db.read() as conn:
        [total] = (await tallies.totals(conn, project.project_id, TallyFilter())).values()
        [minutes] = (await tallies.by_period(conn, project.project_id, TallyFilter(), 1)).values()
    assert (total.scored, total.evidence_cut, sum(each.evidence_cut for each in minutes.values())) == (
        6,
        4,
        4,
    )
