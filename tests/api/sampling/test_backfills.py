import threading

import pytest

from services.sampling.backfill_worker import PAGE
from tests.support.client import COMPLETED, GATED, GROUNDED
from tests.support.experiments import Experiment, dataset, right
from tests.support.sampling import (
    BACKFILLS,
    backfill_when,
    drained,
    evaluations,
    ingest_many,
    scored_refs,
    selected,
    set_rule,
    start_backfill,
)
from tests.support.scripted_model import replies
from tests.support.spans import span, support_run, trace
from tests.support.waiting import until

MANY = PAGE + 100


async def completed(jurat, evaluator, **terms):
    return await backfill_when(jurat, await start_backfill(jurat, evaluator, **terms), state="completed")


@pytest.mark.slow
async def test_a_free_backfill_scores_every_page_of_agent_runs_and_none_twice(jurat):
    evaluator, run_ids = await jurat.evaluator(COMPLETED), await ingest_many(jurat, MANY)
    await jurat.ingest(trace(span("GET /healthz")))
    await jurat.ingest(support_run(jurat__evaluation_call=True))
    rootless = support_run()
    await jurat.ingest(rootless, rootless.spans[1:])
    on_demand = await jurat.result(evaluator, run_ids[0])
    done = await completed(jurat, evaluator)
    assert (done["total"], done["counts"]) == (MANY, {"scored": MANY - 1, "already_evaluated": 1})
    assert await jurat.items("/evaluation/results", subject_ref=run_ids[0]) == [on_demand]
    [result] = await jurat.items("/evaluation/results", subject_ref=run_ids[1])
    assert (result["origin"], result["score"], result["stale"]) == ("backfill", 1, False)
    assert (await completed(jurat, evaluator))["counts"] == {"already_evaluated": MANY}


async def test_a_backfill_takes_the_runs_that_its_filters_and_rate_select(jurat):
    await ingest_many(jurat, 5, app__release="v1")
    wanted = await ingest_many(jurat, 20, app__release="v2")
    await completed(jurat, COMPLETED, where={"release": "v2"}, sampling_rate=0.5, since="1h")
    assert await scored_refs(jurat) == sorted(selected(wanted, 0.5))
    assert (await completed(jurat, COMPLETED, until="1h"))["total"] == 0


async def test_a_dry_run_gives_the_count_and_the_worst_case_and_starts_nothing(judging, model):
    evaluator, run_ids = (
        await judging.evaluator(GROUNDED, max_cost_nanos=10**9),
        await ingest_many(judging, 4),
    )
    await judging.result(evaluator, run_ids[0])
    await judging.set_budget(3)
    plan = await start_backfill(judging, evaluator, dry_run=True)
    assert (plan["to_score"], plan["already_evaluated"], plan["affordable_today"]) == (3, 1, 2)
    assert plan["worst_case_cost_nanos"] == 3 * 10**9
    assert (await judging.items(BACKFILLS), len(model.requests)) == ([], 1)


async def test_a_backfill_waits_at_the_end_of_the_budget_and_marks_no_run(judging):
    run_ids = await ingest_many(judging, 5)
    await judging.set_budget(2)
    backfill = await start_backfill(judging, GROUNDED)
    waiting = await backfill_when(judging, backfill, waiting_for="over_budget", done=2)
    assert "jurat budget set" in waiting["reason"]
    assert [evaluation["state"] for evaluation in await evaluations(judging)] == ["scored"] * 2
    await judging.set_budget(5)
    assert (await backfill_when(judging, backfill, state="completed"))["counts"] == {"scored": 5}
    assert await scored_refs(judging) == sorted(run_ids)


async def test_a_backfill_waits_out_a_pause_and_a_terminated_workflow(judging, model):
    await ingest_many(judging, 2)
    await judging.post("/evaluation/pause")
    backfill = await start_backfill(judging, GROUNDED)
    await backfill_when(judging, backfill, waiting_for="paused")
    await (await judging.server.temporal()).get_workflow_handle(backfill["workflow_id"]).terminate()
    assert model.requests == []
    await judging.post("/evaluation/resume")
    assert (await backfill_when(judging, backfill, state="completed"))["counts"] == {"scored": 2}


@pytest.mark.slow
async def test_a_cancelled_backfill_resumes_with_no_second_charge(judging, model):
    model.script = lambda call: replies.verdict({"grounded": 1}).when(threading.Event())
    model.enqueue(replies.verdict({"grounded": 1}))
    await ingest_many(judging, 3)
    backfill = await start_backfill(judging, GROUNDED)
    path = f"{BACKFILLS}/{backfill['backfill_id']}"
    await backfill_when(judging, backfill, done=1)
    await until(lambda: len(model.requests) == 3)
    assert (await judging.post(f"{path}/cancel"))["state"] == "cancelled"
    model.script = lambda call: replies.verdict({"grounded": 1})
    await judging.post(f"{path}/resume")
    assert (await backfill_when(judging, backfill, state="completed"))["counts"] == {"scored": 3}
    assert (len(model.requests), (await judging.budget())["consumed_today"]) == (5, 3)
    assert (await judging.request("POST", f"{path}/cancel")).status_code == 409
    assert (await (await judging.server.project()).request("GET", path)).status_code == 404


async def test_a_backfill_obeys_the_policy_and_retries_what_was_withheld(judging, model):
    evaluator = await judging.evaluator(GROUNDED)
    await judging.ingest(support_run())
    await judging.set_policy(model_transcript={"judge_transfer": "deny"})
    assert ((await completed(judging, evaluator))["counts"], model.requests) == ({"withheld": 1}, [])
    await judging.set_policy()
    assert (await completed(judging, evaluator))["counts"] == {"scored": 1}


async def test_backfilling_a_new_version_leaves_the_running_ones_results(judging, model):
    first, answer = await judging.evaluator(GROUNDED, "grounded"), threading.Event()
    model.enqueue(*[replies.verdict({"grounded": 0.2}).when(answer)] * 2)
    rule = await set_rule(judging, first)
    run_ids = await ingest_many(judging, 2)
    await until(lambda: len(model.requests) == 2)
    stricter = {"config": GROUNDED | {"instructions": "Be strict."}}
    await judging.post("/evaluation/evaluators/grounded/versions", stricter)
    await completed(judging, first | {"version": 2})
    answer.set()
    await drained(judging, rule, seen=2)
    results = await judging.items("/evaluation/results")
    found = sorted((r["subject_ref"], r["evaluator"]["version"], r["score"]) for r in results)
    assert found == [(run_id, *own) for run_id in sorted(run_ids) for own in ((1, 0.2), (2, 0.9))]


@pytest.mark.slow
async def test_cancelling_a_backfill_leaves_experiments_of_the_same_name_alone(judging, model):
    await judging.post("/evaluation/pause")
    await ingest_many(judging, 1)
    name = (await start_backfill(judging, GROUNDED))["backfill_id"]
    waiting = []
    for client in (judging, await (await judging.server.project()).allow_judging()):
        model.enqueue(replies.tool_use(("test__gated", {"query": "A-1042"})))
        cases, judge = await dataset(client, 1), await client.evaluator(GATED)
        experiment = await Experiment.begin(client, cases, judge, experiment_id=name)
        await experiment.answer(right(0), last=True)
        waiting.append((client, experiment, *await client.pending_approvals()))

    await judging.post(f"{BACKFILLS}/{name}/cancel")

    for client, experiment, approval in waiting:
        assert (await client.decide(approval)).status_code == 200
        await experiment.reaches("finished")
        assert [each["state"] for each in await experiment.evaluations()] == ["scored"]
