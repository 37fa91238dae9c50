import asyncio

import pytest

from store.evaluations import approvals, evaluations
from store.tenancy import keys
from tests.support.client import GROUNDED
from tests.support.evaluations import asleep, assert_settled, awaiting_approval, claim_only, mid_call
from tests.support.spans import support_run
from tests.support.waiting import until

pytestmark = pytest.mark.slow


async def test_a_row_whose_starter_died_ends_in_one_result_however_many_ask(judging, model):
    evaluator, run_id = await judging.evaluator(GROUNDED), await judging.ingest(support_run())
    claimed = await claim_only(judging, evaluator, run_id)
    answers = await asyncio.gather(*(judging.evaluate(evaluator, run_id) for _ in range(20)))
    assert {answer.status_code for answer in answers} <= {200, 409}
    evaluation = await judging.ended(claimed.evaluation_id)
    assert (evaluation["state"], len(model.requests)) == ("scored", 1)
    await assert_settled(judging, evaluation)


async def test_a_terminated_workflow_lets_go_of_its_money_and_can_be_asked_for_again(judging, model):
    running = await mid_call(judging, model)
    await (await judging.server.temporal()).get_workflow_handle(running["workflow_id"]).terminate()
    evaluation = await judging.ended(running["evaluation_id"])
    assert (evaluation["state"], evaluation["error_type"]) == ("failed", "workflow_lost")
    await assert_settled(judging, evaluation)
    await until(lambda: model.requests[0].disconnected)
    assert (await judging.result(running["evaluator"], running["subject_ref"]))["score"] == 0.9


async def test_a_terminated_wait_closes_its_approvals(judging, model):
    [approval] = await awaiting_approval(judging, model)
    await (
        (await judging.server.temporal())
        .get_workflow_handle(f"evaluation-{approval['evaluation_id']}")
        .terminate()
    )
    await assert_settled(judging, await judging.ended(approval["evaluation_id"]))
    assert (await judging.decide(approval)).json()["state"] == "cancelled"


async def test_a_decision_whose_signal_was_lost_still_wakes_the_judge(judging, model):
    [approval] = await awaiting_approval(judging, model)
    evaluation_id = approval["evaluation_id"]
    await asleep(judging, evaluation_id, "Wait for approval")
    async with judging.server.db.write() as conn:
        await evaluations.request_wake(conn, evaluations.with_id(evaluation_id))
        caller = await keys.authenticate(conn, judging.key)
        pending = await approvals.get(conn, caller.project_id, approval["approval_id"])
        await approvals.approve(conn, pending, caller, None)
    assert (await judging.ended(evaluation_id))["state"] == "scored"
    assert len(judging.server.tool_calls()) == 1
