import threading

import pytest
import sqlalchemy as sa

from store.tables.audit import audit_entries
from tests.support.client import GROUNDED
from tests.support.console import signed_in
from tests.support.problems import refused
from tests.support.sampling import (
    backfill_when,
    explained_as,
    ingest_many,
    rule_when,
    set_rule,
    start_backfill,
)
from tests.support.scripted_model import replies
from tests.support.spans import support_run
from tests.support.waiting import until

PROJECTS = "/evaluation/budget/projects"
DOLLAR = 10**9


def caps(count, nanos=None):
    return {"daily_paid_evaluation_cap": count, "daily_cost_cap_nanos": nanos}


def path(client):
    return f"{PROJECTS}/{client.project.name}"


@pytest.fixture
async def team(judging):
    """A second project of the same organisation."""
    client = await judging.server.project(judging.project.name)
    await client.set_policy()
    return client


async def audited(client):
    columns = audit_entries.c
    query = sa.select(columns["action", "target", "before", "after"]).order_by(columns.serial)
    async with client.server.db.read() as conn:
        rows = await conn.execute(query.where(columns.project_id == client.project.project_id))
    return [tuple(row) for row in rows if "budget" in row.action]


async def test_a_project_at_its_cap_is_told_whose_it_is_and_stops_no_other(judging, team, model):
    await team.result(GROUNDED, await team.ingest(support_run()))
    assert (await judging.put(path(team), caps(1)))["consumed_today"] == 1
    judge, run_id = await team.evaluator(GROUNDED), await team.ingest(support_run())
    problem = refused(await team.evaluate(judge, run_id), 429, "over_budget", "first project can raise")
    assert (problem["limit"], problem["budget_of"]) == ("daily_paid_evaluation_cap", "project")
    assert (await team.evaluation(problem["evaluation_id"]))["reason"] == problem["detail"]
    await judging.result(GROUNDED, await judging.ingest(support_run()))
    seen = await team.budget()
    assert (seen["consumed_today"], seen["project"]["consumed_today"], len(model.requests)) == (2, 1, 2)
    assert (seen["blocked"], seen["warning"]) == (problem["detail"], None)
    assert (await judging.budget())["blocked"] is None

    visitor = await signed_in(team)
    assert "of 1 for this project" in await visitor.read("")
    settings = await visitor.read("/settings")
    assert "It allows 1 evaluation a day" in settings and judging.project.name not in settings
    refused(await team.request("PUT", path(team), json=caps(9)), 403, "not_first_project")
    await judging.request("DELETE", path(team))
    await team.result(judge, run_id)


@pytest.mark.slow
async def test_bulk_work_waits_at_the_projects_cap_and_goes_on_when_it_is_raised(judging, team):
    await judging.put(path(team), caps(2))
    await ingest_many(team, 3)
    backfill = await start_backfill(team, GROUNDED)
    assert "--project NAME" in (await backfill_when(team, backfill, counts={"scored": 2}))["reason"]
    rule = await set_rule(team, GROUNDED)
    try:
        run_id = await team.ingest(support_run())
        assert "project's daily budget" in (await explained_as(team, run_id, rule, "over_budget"))["reason"]
        assert "--project NAME" in (await rule_when(team, rule, state="over_budget"))["reason"]
        await judging.put(path(team), caps(10))
        await backfill_when(team, backfill, counts={"scored": 3})
        await explained_as(team, run_id, rule, "scored")
    finally:
        await team.request("DELETE", f"/evaluation/sampling-rules/{rule['rule_id']}")


@pytest.mark.slow
async def test_bulk_work_waits_for_the_projects_reservations_and_is_not_refused(judging, team, model):
    await judging.put(path(team), caps(10, DOLLAR * 3 // 2))
    model.enqueue(replies.verdict({"grounded": 1}).when(release := threading.Event()))
    judge = await team.evaluator(GROUNDED, max_cost_nanos=DOLLAR)
    run_id = await team.ingest(support_run())
    await team.start(await team.evaluator(GROUNDED, max_cost_nanos=DOLLAR), run_id)
    await until(lambda: model.requests)
    backfill = await start_backfill(team, judge)

    async def refused_once():
        found = await team.items("/evaluation/evaluations", evaluator_id=judge["evaluator_id"])
        if not found:
            return None
        history = await team.request("GET", f"/evaluation/evaluations/{found[0]['evaluation_id']}/history")
        return "Wait for reserved money" in history.text and found[0]["evaluation_id"]

    waiting = await until(refused_once)
    assert (await team.evaluation(waiting))["state"] == "running"
    await judging.put(path(team), caps(10, 4 * DOLLAR))
    await backfill_when(team, backfill, counts={"scored": 1})
    release.set()


async def test_the_command_and_the_console_set_caps_and_warn_until_they_fit(judging, team):
    name, first = team.project.name, judging.project.name
    await judging.set_budget(100, 10 * DOLLAR)
    said = await judging.cli("budget", "set", "--project", name, "--evaluations", 101, "--dollars", 11)
    assert "0 of 101" in said.out
    assert all(words in " ".join(said.err.split()) for words in ("101 evaluations", "$11.00", first))
    await judging.cli("budget", "set", "--project", name, "--evaluations", 60)
    assert "$0.00 of $11.00" in (await judging.cli("budget", "list")).out
    assert "0 of 60" in (await team.cli("budget", "show")).out
    assert "no project 'nobody'" in (await judging.cli("budget", "remove", "--project", "nobody")).err

    visitor, form = await signed_in(judging), "/settings/budget/projects"
    bad = await visitor.post(f"{form}/{name}", count="", money="6")
    assert bad.status_code == 400 and 'value="6"' in bad.text
    await visitor.post(f"{form}/{name}", count="60", money="6")
    await visitor.post(f"{form}/{first}", count="40", money="")
    assert f"With no money cap, {first}" in await visitor.read("/settings")
    assert (await judging.put(path(judging), caps(40, 4 * DOLLAR)))["warning"] is None
    await visitor.post(f"{form}/{first}", count="", money="")
    assert (await judging.cli("budget", "remove", "--project", name)).code == 0
    assert [each["daily_paid_evaluation_cap"] for each in await judging.items(PROJECTS)] == [None, None]


async def test_a_folder_holds_projects_budgets_and_every_change_is_audited_in_both_projects(judging, team):
    name, shared = team.project.name, {"budget.yaml": {"daily_paid_evaluation_cap": 50}}
    files = {**shared, f"budgets/{name}.yaml": {"project": name, "daily_paid_evaluation_cap": 7}}

    async def apply(client, files, **more):
        return await client.request("POST", "/configuration/apply", json={"files": files, **more})

    pipeline, outsider = await judging.with_scopes("configure", "read"), await judging.server.project()
    refused(await apply(pipeline, files), 403, "missing_scope")
    refused(await apply(team, files), 403, "not_first_project")
    refused(await apply(outsider, files), 404, "project_not_found")
    assert judging.project.name in (await apply(judging, files, dry_run=True)).json()["warning"]
    assert await audited(team) == []
    for client in (judging, judging, pipeline):
        assert (await apply(client, files)).is_success
    moved = {"teams/one.yaml": files[f"budgets/{name}.yaml"], "all.yaml": shared["budget.yaml"]}
    exported = (await judging.post("/configuration/export", {"files": moved}))["files"]
    assert exported.keys() == {*moved, "policy.yaml"}
    assert name not in str(await pipeline.post("/configuration/export", {"files": {}}))

    await judging.put(path(team), caps(8, DOLLAR))
    await apply(judging, {"policy.yaml": exported["policy.yaml"]}, prune=True)
    assert "not_in_folder" in (await apply(judging, shared)).text
    await apply(judging, shared, prune=True)
    theirs = [
        ("project_budget.set", name, None, caps(7)),
        ("project_budget.set", name, caps(7), caps(8, DOLLAR)),
        ("project_budget.removed", name, caps(8, DOLLAR), None),
    ]
    assert await audited(team) == theirs
    assert await audited(judging) == [
        ("budget.set", "organisation", None, caps(1000)),
        theirs[0],
        ("budget.set", "organisation", caps(1000), caps(50)),
        *theirs[1:],
    ]
