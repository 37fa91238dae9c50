"""Rules that score by the page. They are here for the server with a webhook."""

import pytest

from tests.support.client import COMPLETED, GROUNDED, SESSION
from tests.support.sampling import RULES, drained, evaluations, explained_as, ingest_many, rule_when, set_rule
from tests.support.spans import agent, chat, trace
from tests.support.waiting import until

NEVER = {"assertions": [{"field": "run.status", "op": "equals", "value": "AGENT_RUN_STATUS_FAILED"}]}


async def test_a_paged_rule_gives_all_that_another_does_but_starts_no_workflow(hooked, told):
    evaluator = await hooked.evaluator(NEVER, "never")
    assert (await hooked.cli("rules", "set", "never@1", "--rate", "1", "--paged", "--disabled")).code == 0
    assert "by the page" in (await hooked.cli("rules", "enable", "never@1")).out
    [rule] = await hooked.items(RULES)
    of_sessions = await set_rule(
        hooked, {"measurement": "session.run_count"}, subject_kind=SESSION, idle_seconds=0, paged=True
    )
    run_ids = await ingest_many(hooked, 60, **{"session.id": "s-1"})
    rule = await drained(hooked, rule, 60)
    await drained(hooked, of_sessions, 60)

    found = await evaluations(hooked)
    assert sorted(each["subject_ref"] for each in found) == sorted([*run_ids, "s-1"])
    assert {(each["state"], each["origin"]) for each in found} == {("scored", "sampling")}
    assert (rule["runs_selected"], rule["state"], bool(rule["last_started_at"])) == (60, "active", True)
    assert (await explained_as(hooked, run_ids[0], rule, "scored"))["reason"] == "Scored 0 (fail)."
    assert sorted(m["data"]["run_id"] for m in await told() if m["type"] == "result.failed") == sorted(
        run_ids
    )
    [summary] = await hooked.items("/evaluation/summaries", evaluator_id="never", version=1)
    assert summary["scored"] == 60
    for each in (found[0], found[-1]):
        path = f"/evaluation/evaluations/{each['evaluation_id']}/history"
        [execution] = (await hooked.get(path))["executions"]
        assert (execution["availability"], execution["temporal_url"]) == ("inside_job", None)
    assert (await hooked.evaluate(evaluator, run_ids[0])).json()["already_evaluated"]

    files = (await hooked.get("/configuration"))["files"]
    assert files["rules/never.runs.yaml"]["paged"] is True
    changes = (await hooked.post("/configuration/apply", {"files": files}))["changes"]
    assert {change["action"] for change in changes} == {"unchanged"}


@pytest.mark.slow
async def test_a_page_leaves_a_result_alone_and_retries_what_it_could_not_measure(hooked):
    evaluator = await hooked.evaluator(
        {"assertions": [{"field": "run.cost_nanos", "op": "gte", "number": 1}]}
    )
    rule = await set_rule(hooked, evaluator, paged=True, delay="1h")
    [scored] = await ingest_many(hooked, 1)
    unmeasured = await hooked.ingest(trace(agent(chat(tokens=None))))
    await rule_when(hooked, rule, backlog=2)
    await hooked.result(evaluator, scored)
    await set_rule(hooked, evaluator, paged=True)

    async def tried_again():
        found = {each["subject_ref"]: each for each in await evaluations(hooked)}
        return unmeasured in found and found[unmeasured]["executions"] > 1 and found

    found = await until(tried_again)
    assert (found[scored]["origin"], found[unmeasured]["state"]) == ("on_demand", "unmeasured")
    assert "-page-" in found[unmeasured]["workflow_id"]
    assert (await rule_when(hooked, rule))["last_unscored"]["state"] == "unmeasured"


@pytest.mark.parametrize(
    ("config", "terms", "field"),
    [(GROUNDED, {}, "paged"), (COMPLETED, {"per_tick_limit": 5}, "per_tick_limit")],
)
async def test_a_judge_or_a_limit_cannot_be_paged(hooked, config, terms, field):
    body = {"evaluator": await hooked.evaluator(config), "sampling_rate": 1, "paged": True, **terms}
    response = await hooked.request("PUT", RULES, json=body)
    assert (response.status_code, response.json()["detail"].partition(":")[0]) == (400, field)
