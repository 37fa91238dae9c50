import json

import pytest

from engine.experiments.scorecard import Scorecard, read_scorecard, write_scorecard
from tests.support.client import GROUNDED
from tests.support.experiments import Experiment, dataset, right
from tests.support.problems import refused
from tests.support.scripted_model import replies
from tests.support.spans import agent, support_run, trace
from tests.support.waiting import until

E = "/evaluation"
TWO = GROUNDED | {
    "criteria": [
        {"name": "facts", "description": "True.", "weight": 9},
        {"name": "tone", "description": "Kind."},
    ]
}


async def state_of(jurat, monitor, state):
    async def reached():
        found = await jurat.get(f"{E}/monitors/{monitor['monitor_id']}")
        return found["state"] == state and found

    return await until(reached)


@pytest.mark.slow
async def test_a_criterion_is_summarised_monitored_and_selects_runs_on_its_own(judging, model):
    judge, runs = await judging.evaluator(TWO, "judge"), []
    for tone in (0.1, 0.2, 0.9):
        model.enqueue(replies.verdict({"facts": 1, "tone": tone}))
        runs.append(await judging.ingest(support_run()))
        await judging.result(judge, runs[-1])
    await judging.evaluate(judge, await judging.ingest(trace(agent())))

    [whole] = (await judging.get(f"{E}/summaries", **judge))["items"]
    assert whole["pass_rate"]["estimate"] == 1
    assert {c["name"]: c["mean"]["estimate"] for c in whole["criteria"]} == {
        "facts": 1,
        "tone": pytest.approx(0.4),
    }
    [tone] = (await judging.get(f"{E}/summaries", **judge, criterion="tone", every="1h"))["items"]
    assert (tone["passed"], tone["not_passed"], tone["unmeasured"], tone["mean"]["estimate"]) == (
        1,
        2,
        1,
        pytest.approx(0.4),
    )
    refused(
        await judging.request("GET", f"{E}/summaries", params={**judge, "criterion": "tome"}),
        400,
        "invalid_request",
        "facts, tone",
    )
    assert await judging.run_ids("result:judge/tone<0.5") == set(runs[:2])

    watch = {"monitor_id": "m", "evaluator": judge, "floor": 0.99, "min_count": 3}
    await state_of(judging, await judging.put(f"{E}/monitors", watch), "ok")
    await state_of(judging, await judging.put(f"{E}/monitors", watch | {"criterion": "tone"}), "firing")


@pytest.mark.slow
async def test_a_gate_holds_a_criterion_that_the_weighted_score_hides(judging, model):
    model.script = lambda call: replies.verdict({"facts": 1, "tone": 0})
    judge, cases = await judging.evaluator(TWO, "judge"), await dataset(judging, 6)
    gate = {
        "requirements": [
            {"evaluator": "judge", "floor": 0.4},
            {"evaluator": "judge", "criterion": "tone", "floor": 0.6},
        ]
    }
    experiment = await Experiment.begin(judging, cases, judge, gate=gate)
    report = await experiment.finish(*map(right, range(6)))
    assert [each["verdict"] for each in report["decision"]["findings"]] == ["pass", "fail"]

    card = Scorecard.model_validate(await judging.get(f"{experiment.path}/scorecard"))
    assert read_scorecard(write_scorecard(card)) == card
    assert json.loads(write_scorecard(card))["evaluators"][0]["criteria"]["tone"]["item-0"] == [[0, "fail"]]
    gate["requirements"][1]["criterion"] = "tome"
    body = {"dataset": cases, "evaluators": [judge], "gate": gate}
    refused(await judging.request("POST", "/experiments", json=body), 400, "invalid_request", "tone")


@pytest.mark.slow
async def test_a_percentile_monitor_fires_on_a_tail_that_the_mean_hides(jurat):
    run_id = await jurat.ingest(support_run())
    for number, seconds in enumerate([1] * 30 + [10] * 10):
        await jurat.score(f"{number:032x}", "wait", seconds)
    await jurat.score(run_id, "wait", "unknown")
    watch = {"monitor_id": "m", "score": "wait", "ceiling": 5}
    assert (await state_of(jurat, await jurat.put(f"{E}/monitors", watch), "ok"))["value"]["estimate"] == 3.25
    tail = await state_of(jurat, await jurat.put(f"{E}/monitors", watch | {"statistic": "p95"}), "firing")
    assert (tail["value"]["estimate"], tail["figures"]["scored"]) == (10, 40)
    await state_of(jurat, await jurat.put(f"{E}/monitors", watch | {"statistic": "p50"}), "ok")
    assert "a p50 of at most 5" in (await jurat.cli("monitors", "list")).out
