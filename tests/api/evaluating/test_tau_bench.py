from collections import Counter

import pytest

from tests.support import tau_bench
from tests.support.client import GROUNDED, WHOLE_RUN
from tests.support.experiments import Experiment, dataset
from tests.support.judges import unsealed
from tests.support.sampling import backfill_when, start_backfill

pytestmark = [pytest.mark.skipif(not tau_bench.PATH, reason="Set JURAT_TEST_TAU_BENCH."), pytest.mark.slow]


async def test_one_command_imports_every_call_message_and_reward(jurat):
    await jurat.set_policy()
    run_ids = await tau_bench.import_all(jurat)
    rewards = {score["run_id"]: score["value"] for score in await jurat.items("/scores")}
    assert len(run_ids) == len(rewards) == 200
    for run_id, each in zip(run_ids, tau_bench.conversations(), strict=True):
        run, messages = await jurat.get(f"/runs/{run_id}"), each["traj"]
        tools = [call["function"]["name"] for m in messages for call in m.get("tool_calls") or ()]
        assert run["model_calls"] == sum(m["role"] == "assistant" for m in messages)
        assert [step["tool_name"] for step in run["steps"] if step["tool_name"]] == tools
        assert (run["duration_ms"], run["input_tokens"], run["cost_nanos"]) == (None, None, None)
        assert rewards[run_id] == each["reward"]
        shown = (await jurat.get(f"/runs/{run_id}/content"))["transcript"]
        said = [m["role"] for m in messages if m["content"]]
        assert [p["role"].removesuffix("_result") for p in shown if p["role"] != "tool_call"] == said


async def test_template_2_shows_every_conversation_with_its_policy_whole(judging, model):
    conversations = tau_bench.conversations()
    [policy] = {each["traj"][0]["content"] for each in conversations}
    await tau_bench.import_all(judging)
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
    rewards = dict(
        zip(await tau_bench.import_all(judging), (each["reward"] for each in conversations), strict=True)
    )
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
