import sqlalchemy as sa

from engine.access import Scope
from engine.evaluations.outcomes import CriterionScore, Label, Scored
from store.tables.evaluations import result_parts
from store.tenancy import keys
from tests.support.databases import run_migration
from tests.support.scores import PASS, scorer


async def test_the_upgrade_copies_criteria_and_gives_feedback_only_to_keys_with_every_scope(db):
    scores = await scorer(db)
    criteria = (CriterionScore("facts", 1, 1), CriterionScore('"tone"', 0.25, 1))
    await scores.stream([PASS, Scored(0.625, Label.FAIL, "Rude.", criteria=criteria)])
    async with db.write() as conn:
        await keys.add(conn, scores.project_id, "all", set(Scope) - {Scope.FEEDBACK}, "all")
        await keys.add(conn, scores.project_id, "some", [Scope.ADMIN, Scope.INGEST], "some")
        for change in (
            "DROP TABLE result_parts",
            "DROP TABLE outside_scores",
            "ALTER TABLE labels DROP COLUMN choices",
            "ALTER TABLE evaluations DROP COLUMN due_at",
        ):
            await conn.exec_driver_sql(change)

    await run_migration(db, "0019_choices_delays_and_outside_scores")

    async with db.read() as conn:
        assert dict((await conn.execute(sa.select(*result_parts.c["name", "score"]))).all()) == {
            "facts": 1,
            '"tone"': 0.25,
        }
        assert (await keys.authenticate(conn, "all")).scopes == set(Scope)
        assert (await keys.authenticate(conn, "some")).scopes == {Scope.ADMIN, Scope.INGEST}
