import json

import pytest

from engine.experiments.early_stop import shuffled_ids
from engine.experiments.scorecard import Scorecard
from tests.support.client import GATED, GROUNDED
from tests.support.console import signed_in
from tests.support.experiments import EXACT, Experiment, dataset, right, stored_outputs, wrong
from tests.support.scripted_model import replies
from tests.support.waiting import until

NOTHING_NEW = {"requirements": [{"evaluator": "exact", "max_new_failures": 0}]}
NO_WORSE = {"requirements": [{"evaluator": "exact", "statistic": "pass_rate", "max_regression": 0.05}]}
AGENT = r"""n=$(sed 's/.*question-\([0-9]*\).*/\1/'); echo item-$n >> calls; echo answer-$n$1"""


async def answer_with_agent(experiment, folder, *flags, suffix=""):
    """Returns how the command ended, and the items that the agent was asked."""
    (folder / "agent.sh").write_text(AGENT)
    command = ("experiments", "resume", experiment.name, "--command", f"sh agent.sh {suffix}", *flags)
    return await experiment.jurat.cli(*command, cwd=folder), (folder / "calls").read_text().split()


@pytest.mark.slow
async def test_a_stop_cancels_the_judges_and_releases_their_money(judging, model):
    await judging.set_budget(nanos=10**12)
    model.enqueue(replies.hang())
    evaluators = await judging.evaluator(EXACT, "exact"), await judging.evaluator(GROUNDED, "judge")
    cases = await dataset(judging, 5)
    experiment = await Experiment.begin(judging, cases, *evaluators, gate=NOTHING_NEW, stop_early=True)
    await experiment.answer(right(0))

    async def is_judging():
        return model.requests

    await until(is_judging)
    assert (await judging.budget())["reserved_nanos"] > 0
    await experiment.answer(wrong(1))
    assert (await experiment.reaches("finished"))["stopped_early"]

    async def all_cancelled():
        return len(await experiment.evaluations(state="cancelled")) == 2

    await until(all_cancelled, 120)
    assert ((await judging.budget())["reserved_nanos"], len(model.requests)) == (0, 1)
    assert await stored_outputs(experiment) == [None, None]
    report = await judging.get(f"{experiment.path}/report")
    assert report["decision"]["verdict"] == "fail"
    assert report["stopped_early"] == {
        "items_scored": 2,
        "items": 5,
        "answers_saved": 3,
        "evaluations_saved": 8,
    }
    refused = await judging.request("POST", f"{experiment.path}/promote", params={"force": True})
    assert (refused.status_code, "stopped early" in refused.text) == (409, True)
    page = await (await signed_in(judging)).read(experiment.path)
    assert ("Its figures are biased" in page, "Make baseline" in page) == (True, False)


@pytest.mark.slow
async def test_a_quick_agent_that_got_worse_is_asked_few_items_and_its_file_says_why(jurat, tmp_path):
    await jurat.set_policy()
    cases, exact = await dataset(jurat, 200), await jurat.evaluator(EXACT, "exact")
    main = await Experiment.begin(jurat, cases, exact, experiment_id="main")
    await main.finish(*map(right, range(200)))
    worse = await Experiment.begin(jurat, cases, exact, gate=NO_WORSE, baseline="main", stop_early=True)
    ran, asked = await answer_with_agent(worse, tmp_path, "--export", "worse.json", suffix="-wrong")
    assert (ran.code, "Gate: fail (stopped early" in ran.out) == (1, True), ran.err

    order = shuffled_ids(Scorecard.model_validate(await jurat.get(f"{worse.path}/scorecard")))
    assert set(asked) <= set(order[:40])
    (tmp_path / "gate.json").write_text(json.dumps(NO_WORSE))
    check = ("gates", "check", "gate.json", "worse.json", "--baseline", "main", "--json")
    from_file = json.loads((await jurat.cli(*check, cwd=tmp_path)).out)
    assert from_file == await jurat.get(f"{worse.path}/report")


@pytest.mark.slow
async def test_a_good_agent_runs_to_the_end_and_may_be_a_baseline(jurat, tmp_path):
    await jurat.set_policy()
    cases, exact = await dataset(jurat, 45), await jurat.evaluator(EXACT, "exact")
    experiment = await Experiment.begin(jurat, cases, exact, gate=NOTHING_NEW, stop_early=True)
    ran, asked = await answer_with_agent(experiment, tmp_path)
    assert (ran.code, len(asked)) == (0, 45), ran.err
    assert (await jurat.post(f"{experiment.path}/promote"))["is_baseline"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("config", "reply"),
    [(GATED, replies.tool_use(("test__gated", {"query": "A-1042"}))), (GROUNDED, replies.error(401))],
    ids=["approval", "hold"],
)
async def test_judges_that_wait_do_not_keep_the_agent_waiting(judging, model, tmp_path, config, reply):
    model.script = lambda call: reply
    cases, judge = await dataset(judging, 22), await judging.evaluator(config, "exact")
    experiment = await Experiment.begin(
        judging, cases, judge, gate=NOTHING_NEW, stop_early=True, trace_wait_seconds=0
    )
    ran, asked = await answer_with_agent(experiment, tmp_path, "--detach", "--judge-wait", "0")
    assert (ran.code, len(asked)) == (3, 22), ran.err
    await judging.post(f"{experiment.path}/cancel")
