import asyncio
import re
import threading

import pytest

from engine.usage import Usage
from tests.support.client import COMPLETED, GROUNDED, RUN, SESSION, STEP
from tests.support.problems import refused
from tests.support.scripted_model import replies
from tests.support.spans import ANSWER, agent, chat, support_run, tool, trace
from tests.support.waiting import until

RESULTS = "/evaluation/results"
TOOL_SPAN = "0" * 15 + "3"
NO_TOOLS = {"assertions": [{"field": "steps.tool_names", "op": "not_contains", "value": "lookup_order"}]}


async def test_a_result_records_what_produced_it(judging, model):
    usage = Usage(1000, 50)
    model.enqueue(replies.text("No."), replies.verdict({"grounded": 0.5}, "Half.", [TOOL_SPAN], usage=usage))
    evaluator = await judging.evaluator(GROUNDED, "grounded", model="claude-haiku-4-5")
    result = await judging.result(evaluator, run_id := await judging.ingest(support_run()))
    expected = {"evaluator": evaluator, "metric_name": "grounded", "subject_kind": RUN, "subject_ref": run_id}
    expected |= {"score": 0.5, "label": "fail", "explanation": "Half.", "stale": False}
    assert result.items() >= expected.items()
    assert {reference["span_id"] for reference in result["evidence"]} == {TOOL_SPAN}
    record, version = result["provenance"], await judging.get("/evaluation/evaluators/grounded/versions/1")
    assert (record["evaluator_digest"], record["model"]) == (version["digest"], "claude-haiku-4-5")
    assert all(re.fullmatch("sha256:[0-9a-f]{64}", record[f"{of}_digest"]) for of in ("subject", "prompt"))
    assert (record["attempts"], record["usage"]["input_tokens"] > usage.input_tokens) == (2, True)
    assert record["cost_nanos"] == (await judging.budget())["cost_today_nanos"] > 0
    assert record["policy"]["transferred"] == ["model_transcript", "tool_arguments"]
    handle = (await judging.server.temporal()).get_workflow_handle(record["workflow_id"])
    assert await handle.result() == "scored"
    assert await judging.items(RESULTS) == [result]


async def test_a_stored_result_answers_even_with_no_budget_left(judging, model):
    evaluator, run_id = await judging.evaluator(GROUNDED), await judging.ingest(support_run())
    result = await judging.result(evaluator, run_id)
    await judging.set_budget(0)
    for more in ({}, {"refresh": True}, {"headers": {"Prefer": "respond-async"}}):
        response = await judging.evaluate(evaluator, run_id, **more)
        assert response.json() == {"already_evaluated": True, "result": result}
    assert (len(model.requests), (await judging.budget())["consumed_today"]) == (1, 1)


async def test_the_asynchronous_form_gives_a_place_to_follow(jurat):
    evaluator, run_id = await jurat.evaluator(COMPLETED), await jurat.ingest(support_run())
    asker = await jurat.with_scopes("evaluate")
    response = await asker.evaluate(evaluator, run_id, headers={"Prefer": "wait=5, Respond-Async"})
    assert (response.status_code, response.json()["state"]) == (202, "running")
    ended = await asker.ended(response.json()["evaluation_id"])
    assert ended["result"]["score"] == 1
    assert await asker.get(response.headers["Location"].removeprefix("/api/v1")) == ended


async def test_a_client_that_hangs_up_does_not_abandon_its_evaluation(judging, model):
    model.enqueue(replies.verdict({"grounded": 1}).when(release := threading.Event()))
    evaluator, run_id = await judging.evaluator(GROUNDED), await judging.ingest(support_run())
    call = asyncio.create_task(judging.evaluate(evaluator, run_id))
    await until(lambda: model.requests)
    call.cancel()
    await asyncio.wait([call])
    release.set()
    [result] = await until(lambda: judging.items(RESULTS))
    assert (result["score"], len(model.requests)) == (1, 1)


@pytest.mark.slow
async def test_a_cancelled_evaluation_has_no_score_and_can_be_asked_for_again(judging, model):
    model.enqueue(replies.hang())
    evaluator, run_id = await judging.evaluator(GROUNDED), await judging.ingest(support_run())
    call = asyncio.create_task(judging.evaluate(evaluator, run_id))
    await until(lambda: model.requests)
    [running] = await judging.items("/evaluation/evaluations", state="running")
    cancel = f"/evaluation/evaluations/{running['evaluation_id']}/cancel"
    assert (await judging.request("POST", cancel)).is_success
    refused(await call, 409, "evaluation_cancelled")
    assert (await judging.result(evaluator, run_id))["evaluation_id"] == running["evaluation_id"]
    refused(await judging.request("POST", cancel), 409, "evaluation_ended")


async def test_a_step_is_scored_alone_and_its_judge_reads_its_run(judging, model):
    run_id, evaluator = await judging.ingest(support_run()), await judging.evaluator(NO_TOOLS)
    steps = [f"{run_id}/{step['span_id']}" for step in (await judging.get(f"/runs/{run_id}"))["steps"]]
    assert [(await judging.result(evaluator, step, STEP))["score"] for step in steps] == [1, 1, 0, 1]
    result = await judging.result(GROUNDED, steps[2], STEP)
    assert (result["subject_kind"], result["subject_ref"]) == (STEP, steps[2])
    assert ANSWER in model.requests[0].first_message


async def test_late_spans_make_a_result_stale_and_refresh_keeps_both(jurat):
    evaluator, run = await jurat.evaluator(NO_TOOLS), trace(agent(chat(), tool("lookup_order")))
    old = await jurat.result(evaluator, await jurat.ingest(run, run.spans[:2]))
    await jurat.ingest(run, run.spans[:2])
    assert await jurat.result(evaluator, run.run_id, refresh=True) == old
    await jurat.ingest(run)
    assert await jurat.result(evaluator, run.run_id) == old | {"stale": True}
    new = await jurat.result(evaluator, run.run_id, refresh=True)
    assert (old["score"], new["score"], new["stale"]) == (1, 0, False)
    assert new["provenance"]["subject_digest"] != old["provenance"]["subject_digest"]
    assert await jurat.result(evaluator, run.run_id) == new
    assert await jurat.items(RESULTS) == [new, old | {"stale": True, "superseded": True}]


async def test_another_turn_makes_a_sessions_result_stale(jurat):
    evaluator, key = await jurat.evaluator({"measurement": "session.run_count"}), "Zoë/chat 7?"
    await jurat.ingest(support_run(session__id=key))
    old = await jurat.result(evaluator, key, SESSION)
    await jurat.ingest(support_run(session__id=key))
    assert await jurat.items(RESULTS, subject_ref=key) == [old | {"stale": True}]
    new = await jurat.result(evaluator, key, SESSION, refresh=True)
    assert (old["score"], new["score"], new["label"], new["unit"]) == (1, 2, "measured", "count")


async def test_a_refresh_that_fails_leaves_the_old_result_standing(judging, model):
    evaluator, run = await judging.evaluator(GROUNDED), support_run()
    old = await judging.result(evaluator, await judging.ingest(run, run.spans[:2]))
    model.enqueue(replies.error(401))
    refused(
        await judging.evaluate(evaluator, await judging.ingest(run), refresh=True), 400, "credentials_refused"
    )
    assert await judging.result(evaluator, run.run_id) == old | {"stale": True}


async def test_results_are_filtered_and_paged_newest_first(jurat):
    runs = [await jurat.ingest(each) for each in (support_run(), trace(agent(chat())))]
    evaluators = [await jurat.evaluator(NO_TOOLS, "quiet"), await jurat.evaluator(COMPLETED, "done")]
    made = [await jurat.result(evaluator, run_id) for evaluator in evaluators for run_id in runs]
    await jurat.evaluate({"measurement": "safety.error_steps"}, runs[0])
    assert await jurat.items(RESULTS, label="fail") == [made[0]]
    assert await jurat.items(RESULTS, evaluator_id="done", version=1) == [made[3], made[2]]
    assert await jurat.items(RESULTS, evaluator_id="done", version=2) == []
    assert await jurat.items(RESULTS, subject_ref=runs[1]) == [made[3], made[1]]
    first = await jurat.get(RESULTS, limit=3)
    last = await jurat.get(RESULTS, cursor=first["next_cursor"])
    assert (first["items"] + last["items"], last["next_cursor"]) == (made[::-1], None)
    [unmeasured] = await jurat.items("/evaluation/evaluations", state="unmeasured")
    assert unmeasured["missing"] == ["safety.error_steps"]
