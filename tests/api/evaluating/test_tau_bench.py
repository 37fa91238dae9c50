from collections import Counter

import pytest

from tests.support import tau_bench
from tests.support.client import GROUNDED, WHOLE_RUN
from tests.support.experiments import Experiment, dataset
from tests.support.judges import unsealed
from tests.support.sampling import backfill_when, start_backfill

pytestmark = [pytest.mark.skipif(not tau_bench.PATH, reason="Set JURAT_TEST_TAU_BENCH."), pytest.mark.slow]


async def test_template_2_shows_every_conversation_with_its_policy_whole(judging, model):
    conversations = tau_bench.conversations()
    [policy] = {each["traj"][0]["content"] for each in conversations}
    for each in conversations:
        await judging.ingest(tau_bench.as_trace(each["traj"]))
    found = []
    for config in (GROUNDED, WHOLE_RUN):
        model.reset()
        evaluator = await judging.evaluator(config)
        await backfill_when(judging, await start_backfill(judging, evaluator), state="completed")
        shown = [unsealed(call.first_message)["model_transcript"] for call in model.requests]
        whole = sum(any(entry.get("text") == policy for entry in entries) for entries in shown)
        [summary] = (await judging.get("/evaluation/summaries", **evaluator))["items"]
        found.append((len(shown), whole, summary["evidence_cut"]))
    print("calls, with the policy whole, cut:", found)
    assert found[0][2] > 100
    assert found[1] == (200, 200, 0)


BOOKING_TOOLS = (
    *("book_reservation", "cancel_reservation", "send_certificate", "update_reservation_baggages"),
    *("update_reservation_flights", "update_reservation_passengers"),
)
SAME_BOOKINGS = f"""
cel.bind(made, tool_calls.filter(c, c.name in {list(BOOKING_TOOLS)} && type(c.result) == map
    || c.name == 'send_certificate' && !c.result.startsWith('Error')).map(c, [c.name, c.arguments]),
  cel.bind(wanted, item.expected_output.filter(a, a.name in {list(BOOKING_TOOLS)}).map(a, [a.name, a.kwargs]),
    made.size() == wanted.size() && wanted.all(each, each in made)))
"""


async def test_an_expression_on_booking_calls_mostly_agrees_with_the_benchmarks_reward(judging):
    conversations = tau_bench.conversations()
    items = [
        {"id": str(n), "input": "-", "expected_output": c["info"]["task"]["actions"]}
        for n, c in enumerate(conversations)
    ]
    check = await judging.evaluator({"expression": SAME_BOOKINGS})
    experiment = await Experiment.begin(judging, await dataset(judging, items), check)
    rewards = {
        await judging.ingest(tau_bench.as_trace(each["traj"])): each["reward"] for each in conversations
    }
    await experiment.finish(
        *({"item_id": str(n), "run_id": run_id, "output": "-"} for n, run_id in enumerate(rewards))
    )
    found = Counter(
        (rewards[each["run_id"]], each["result"] and each["result"]["score"])
        for each in await experiment.evaluations()
    )
    print("by reward and score:", found)
    assert found.total() == 200 and all(score is not None for _, score in found)
    assert found[1, 1] + found[0, 0] >= 180
