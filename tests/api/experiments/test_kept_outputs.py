"""A project's choice to keep its experiments' outputs."""

from datetime import timedelta

import pytest

from store.database import now
from store.tables.experiments import experiments
from tests.support.console import links, signed_in, text_of
from tests.support.experiments import EXACT, Experiment, dataset, right, stored_outputs
from tests.support.waiting import until

SETTINGS = "/experiment-settings"


async def test_new_experiments_follow_the_projects_choice_and_its_retention(judging):
    cases, exact = await dataset(judging, 1), await judging.evaluator(EXACT)

    async def run(**terms):
        experiment = await Experiment.begin(judging, cases, exact, **terms)
        await experiment.finish(right(0))
        return experiment

    earlier, visitor = await run(), await signed_in(judging)
    page = await visitor.get(f"{earlier.path}/item?id=item-0")
    assert "The output was not kept" in text_of(page)
    assert links(page, "have this project keep outputs") == ["/settings#outputs"]
    stale = (await judging.request("GET", SETTINGS)).headers["etag"]
    for _ in range(2):
        saved = await visitor.follow(await visitor.post("/settings/outputs", keep="true"))
    assert "will keep their outputs" in text_of(saved) and "Stop keeping outputs" in text_of(saved)
    [entry] = await judging.items("/audit", action="experiment_settings")
    assert (entry["before"], entry["after"]) == ({"keep_outputs": False}, {"keep_outputs": True})
    undo = await judging.request("PUT", SETTINGS, json={"keep_outputs": False}, headers={"If-Match": stale})
    assert undo.status_code == 412
    assert await (await judging.server.project()).get(SETTINGS) == {"keep_outputs": False}

    kept, recent = await run(), await run()
    declined, asked = await run(keep_outputs=False), await run(keep_outputs=True)
    assert "Outputanswer-0" in await visitor.read(f"{kept.path}/item?id=item-0")
    assert await stored_outputs(earlier) == await stored_outputs(declined) == [None]

    async with judging.server.db.write() as conn:
        old = experiments.update().where(experiments.c.experiment_id.in_([kept.name, asked.name]))
        await conn.execute(old.values(finished_at=now() - timedelta(days=3)))
    await judging.put("/retention", {"content_retention_days": 2})

    async def expired():
        return await stored_outputs(kept) == [None]

    await until(expired)
    assert await stored_outputs(recent) == await stored_outputs(asked) == ["answer-0"]
    assert (await judging.request("GET", f"{kept.path}/answers?outputs=true")).status_code == 409


@pytest.mark.slow
async def test_the_command_line_sets_the_choice_and_one_run_can_decline(jurat, tmp_path):
    await dataset(jurat, 1), await jurat.evaluator(EXACT, "exact")
    assert "do not keep" in (await jurat.cli("experiments", "settings")).out
    assert "experiments keep" in (await jurat.cli("experiments", "settings", "--keep-outputs")).out
    (outputs := tmp_path / "outputs.jsonl").write_text('{"id": "item-0", "output": "yes"}')
    run = ("experiments", "run", "--dataset", "cases@1", "--evaluator", "exact@1", "--outputs", str(outputs))
    for flags in ((), ("--no-keep-outputs",)):
        assert (await jurat.cli(*run, *flags)).code == 0
    assert [each["keep_outputs"] for each in await jurat.items("/experiments")] == [False, True]
