import pytest

from tests.support.calibration import drafted, tried
from tests.support.client import REFUND_WITHIN_TOTAL, SESSION
from tests.support.experiments import Experiment, dataset, right, wrong
from tests.support.problems import refused
from tests.support.sampling import backfill_when, scored_refs, start_backfill
from tests.support.spans import refund_run, support_run


async def test_it_scores_on_demand_with_no_model_and_no_budget(jurat, model):
    await jurat.set_policy(model_transcript={"judge_transfer": "deny"})
    check = await jurat.evaluator(REFUND_WITHIN_TOTAL)
    results = [await jurat.result(check, await jurat.ingest(refund_run(amount))) for amount in (42, 425)]
    assert [(each["score"], each["label"]) for each in results] == [(1, "pass"), (0, "fail")]
    assert "425" not in results[1]["explanation"] and model.requests == []


async def test_content_needs_the_policy_and_the_scope_and_facts_need_neither(jurat):
    run_id, narrow = await jurat.ingest(refund_run(425)), await jurat.with_scopes("configure", "evaluate")
    refused(await jurat.evaluate(REFUND_WITHIN_TOTAL, run_id), 403, "content_withheld", "tool_arguments")
    body = {"evaluator_id": "spy", "kind": "expression", "config": REFUND_WITHIN_TOTAL}
    refused(
        await narrow.request("POST", "/evaluation/evaluators", json=body),
        403,
        "missing_scope",
        "content:read",
    )
    assert (
        await narrow.result(await narrow.evaluator({"expression": "run.tool_calls == 2"}, "facts"), run_id)
    )["score"] == 1


@pytest.mark.slow
async def test_a_backfill_scores_each_run_by_its_own_content_and_one_fault_costs_one_run(judging):
    amounts = {await judging.ingest(refund_run(amount)): amount for amount in (1, 425, 42, 0)}
    erased = await judging.ingest(refund_run(425))
    await judging.request("DELETE", f"/runs/{erased}/content")
    doubling = (
        "".join(f"cel.bind(s{n + 1}, s{n} + s{n}, " for n in range(14))
        + "s14.replace('a', s14).size() > 0"
        + ")" * 14
    )
    hungry = f"tool_calls[1].arguments.amount == 0 ? cel.bind(s0, 'aaaaaaaa', {doubling}) : "
    check = await judging.evaluator({"expression": hungry + REFUND_WITHIN_TOTAL["expression"]})
    done = await backfill_when(judging, await start_backfill(judging, check), state="completed")
    assert done["counts"] == {"scored": 3, "unmeasured": 1, "failed": 1}
    assert [amounts[ref] for ref in await scored_refs(judging, label="fail")] == [425]
    [failed] = await judging.items("/evaluation/evaluations", state="failed")
    assert (amounts[failed["run_id"]], failed["error_type"]) == (0, "check_limit_exceeded")


async def test_it_scores_sessions_drafts_and_experiments(judging):
    run_id = await judging.ingest(support_run(session__id="s-1"))
    assert (await judging.result({"expression": "messages.size() == 2"}, "s-1", SESSION))["score"] == 1
    trial = await tried(
        judging, drafted([run_id], {"expression": "answer.contains('Monday')"}, kind="expression")
    )
    assert trial["rows"][0]["draft"]["result"]["label"] == "fail"
    check = await judging.evaluator({"expression": "output == item.expected_output"})
    report = await (await Experiment.begin(judging, await dataset(judging, 2), check)).finish(
        right(0), wrong(1)
    )
    assert report["summaries"][0]["pass_rate"]["estimate"] == 0.5


async def test_an_experiment_that_the_policy_would_withhold_is_refused_before_it_runs(jurat):
    check = await jurat.evaluator({"expression": "output == 1"})
    body = {"dataset": await dataset(jurat, 1), "evaluators": [check]}
    refused(await jurat.request("POST", "/experiments", json=body), 403, "content_withheld")


async def test_the_variables_are_shown_as_far_as_the_policy_lets_them_be_read(jurat):
    await jurat.set_policy(tool_arguments={"read": "deny"})
    found = await jurat.get("/evaluation/variables", subject_ref=await jurat.ingest(refund_run(425)))
    assert set(found["variables"]) == {"run", "question", "answer", "messages"}
    assert set(found["withheld"]) == {"tool_calls", "documents"}
