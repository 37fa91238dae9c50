import threading

import pytest

from tests.support.client import GROUNDED
from tests.support.sampling import (
    drained,
    evaluations,
    ingest_many,
    rule_when,
    scored_refs,
    set_rule,
    start_backfill,
    ticks_pass,
    waiting,
    why,
)
from tests.support.scripted_model import replies
from tests.support.spans import support_run
from tests.support.waiting import until

pytestmark = pytest.mark.slow


async def test_a_rule_says_what_it_lacks_until_a_worker_with_a_key_runs(deploy, model):
    server = await deploy("serve", max_bulk_in_flight=2)
    jurat = await (await server.project()).allow_judging()
    rule, run_ids = await set_rule(jurat, GROUNDED), await ingest_many(jurat, 4)
    assert (rule["state"], rule["last_tick_at"], "jurat worker" in rule["reason"]) == (
        "no_worker",
        None,
        True,
    )
    assert (await why(jurat, run_ids[0], rule))["state"] == "no_worker"
    assert (await start_backfill(jurat, GROUNDED, until="1h"))["waiting_for"] == "no_worker"

    server.env["ANTHROPIC_API_KEY"] = ""
    keyless = await server.start("worker")
    assert "not configured" in (await rule_when(jurat, rule, state="judge_unavailable"))["reason"]
    assert (await jurat.budget())["consumed_today"] == 0
    await keyless.stop()

    answer = threading.Event()
    model.enqueue(replies.verdict({"grounded": 1}))
    model.script = lambda call: replies.verdict({"grounded": 1}).when(answer)
    server.env["ANTHROPIC_API_KEY"] = "dummy"
    await server.start("worker")
    await rule_when(jurat, rule, state="active", running=2, backlog=1)
    await ticks_pass(jurat, rule)
    assert len(await evaluations(jurat, state="running")) == 2
    answer.set()
    await drained(jurat, rule, seen=4)
    assert await scored_refs(jurat) == sorted(run_ids)
    assert (await jurat.budget())["consumed_today"] == 4


async def test_telemetry_sent_to_jurat_itself_starts_no_second_generation(deploy, model):
    server = await deploy("serve")
    jurat = await (await server.project()).allow_judging()
    server.configure(
        telemetry_endpoint=server.url, telemetry_headers={"Authorization": f"Bearer {jurat.key}"}
    )
    await server.start("worker")
    rule = await set_rule(jurat, GROUNDED, include_provider_span_only=True)
    run_ids = await ingest_many(jurat, 2)

    async def own_runs():
        own = [run for run in await jurat.items("/runs") if run["run_id"] not in run_ids]
        return len(own) == 2 and all(run["settled"] and run["model_calls"] for run in own) and own

    own = await until(own_runs)
    await ticks_pass(jurat, rule)
    assert (await rule_when(jurat, rule, backlog=0, running=0))["runs_seen"] >= 4
    assert [(await why(jurat, run["run_id"], rule))["state"] for run in own] == ["evaluation_call"] * 2
    assert sorted(evaluation["subject_ref"] for evaluation in await evaluations(jurat)) == sorted(run_ids)
    assert len(model.requests) == 2


async def test_model_calls_keep_to_their_limit_and_one_on_demand_overtakes_the_bulk(deploy, model):
    server = await deploy(max_concurrent_model_calls=1)
    jurat = await (await server.project()).allow_judging()
    urgent = await jurat.ingest(support_run(question="This one is urgent."))
    answer = threading.Event()
    model.script = lambda call: replies.verdict({"grounded": 1}).when(answer)
    rule = await set_rule(jurat, GROUNDED)
    await ingest_many(jurat, 5)

    await until(lambda: model.requests)
    await waiting(jurat, "-", *["capacity"] * 4)
    evaluation_id = await jurat.start(GROUNDED, urgent)
    await waiting(jurat, "-", *["capacity"] * 5)
    answer.set()
    await jurat.ended(evaluation_id)
    await drained(jurat, rule, seen=5)
    assert ["urgent" in call.first_message for call in model.requests] == [False, True, *[False] * 4]
    assert model.peak_concurrency == 1


async def test_a_project_at_its_cap_leaves_its_share_of_running_judges_to_the_others(deploy, model):
    server = await deploy(max_bulk_in_flight=4)
    jurat = await (await server.project()).allow_judging()
    capped = await server.project(jurat.project.name)
    await capped.set_policy()
    await jurat.put(f"/evaluation/budget/projects/{capped.project.name}", {"daily_paid_evaluation_cap": 0})
    stuck = await set_rule(capped, GROUNDED)
    await ingest_many(capped, 1)
    await rule_when(capped, stuck, over_budget=1)
    answer = threading.Event()
    model.script = lambda call: replies.verdict({"grounded": 1}).when(answer)
    rule = await set_rule(jurat, GROUNDED)
    await ingest_many(jurat, 5)
    await rule_when(jurat, rule, running=4, backlog=1)
    answer.set()
