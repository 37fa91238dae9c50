import pytest

from tests.support.evaluations import assert_settled, awaiting_approval, mid_call
from tests.support.waiting import until


async def by_api(client, evaluation_id):
    await client.request("POST", f"/evaluation/evaluations/{evaluation_id}/cancel")


async def by_temporal(client, evaluation_id):
    await (await client.server.temporal()).get_workflow_handle(f"evaluation-{evaluation_id}").cancel()


@pytest.mark.slow
@pytest.mark.parametrize("cancel", [by_api, by_temporal])
async def test_cancelling_ends_the_provider_call_and_settles_it_at_its_worst_case(judging, model, cancel):
    running = await mid_call(judging, model)
    reserved = (await judging.budget())["reserved_nanos"]
    await cancel(judging, running["evaluation_id"])
    evaluation = await judging.ended(running["evaluation_id"])
    await until(lambda: model.requests[0].disconnected)
    assert (evaluation["state"], evaluation["provenance"]["lost_calls"], len(model.requests)) == (
        "cancelled",
        1,
        1,
    )
    assert 0 < evaluation["provenance"]["cost_nanos"] < reserved
    await assert_settled(judging, evaluation)
    handle = (await judging.server.temporal()).get_workflow_handle(running["workflow_id"])

    async def closed_as_cancelled():
        return (await handle.describe()).status.name == "CANCELED"

    await until(closed_as_cancelled)


async def test_a_wait_that_is_cancelled_through_temporal_closes_its_approvals(judging, model):
    [approval] = await awaiting_approval(judging, model)
    await by_temporal(judging, approval["evaluation_id"])
    evaluation = await judging.ended(approval["evaluation_id"])
    assert (evaluation["state"], (await judging.decide(approval)).status_code) == ("cancelled", 409)
    await assert_settled(judging, evaluation)
