"""A baseline that crashed or did not finish is refused wherever one is used."""

import json

import pytest

from engine.experiments.experiment import ExperimentKey
from store.experiments import experiments
from tests.support.client import GROUNDED, succeeded
from tests.support.console import signed_in, text_of
from tests.support.experiments import EXACT, Experiment, crashed, dataset, right, wrong

NO_WORSE = {"requirements": [{"evaluator": "exact", "statistic": "pass_rate", "max_regression": 0.05}]}
A_THIRD_WRONG = [(right if n % 3 else wrong)(n) for n in range(12)]


async def crashed_and_flawed(jurat):
    """Gives the two experiments, and the body of a request for a third with a gate."""
    cases, exact = await dataset(jurat, 12), await jurat.evaluator(EXACT, "exact")
    broken = await Experiment.begin(jurat, cases, exact, experiment_id="broken")
    flawed = await Experiment.begin(jurat, cases, exact, experiment_id="flawed")
    await broken.finish(*map(crashed, range(12)))
    await flawed.finish(*A_THIRD_WRONG)
    return broken, flawed, {"dataset": cases, "evaluators": [exact], "gate": NO_WORSE}


async def test_a_crashed_experiment_is_a_baseline_only_by_force_and_then_passes_nothing(jurat):
    broken, flawed, gated = await crashed_and_flawed(jurat)
    scores = await jurat.get(f"{broken.path}/scorecard")
    for refused in (
        await jurat.request("POST", f"{broken.path}/promote"),
        await jurat.request("POST", "/experiments", json=gated | {"baseline": "broken"}),
        await jurat.request("POST", "/experiments", json=gated | {"baseline_scores": scores}),
        await jurat.request("GET", f"{flawed.path}/report", params={"baseline": "broken"}),
    ):
        assert (refused.status_code, refused.json().get("code")) == (409, "baseline_incomplete")
        assert "0 of 12 measured (12 crashed)" in refused.json()["detail"]

    succeeded(await jurat.request("POST", f"{broken.path}/promote", params={"force": True}))
    report = await Experiment(jurat, await jurat.post("/experiments", gated)).finish(*A_THIRD_WRONG)
    [difference] = report["comparison"]["differences"]
    assert (report["decision"]["verdict"], difference["mean"]) == ("inconclusive", None)
    assert difference["baseline_coverage"]["gaps"] == {"crashed": 12}


async def test_a_crashed_baseline_that_was_promoted_without_force_is_refused_when_a_gate_needs_it(jurat):
    *_, gated = await crashed_and_flawed(jurat)
    async with jurat.server.db.write() as conn:
        broken = await experiments.get(conn, ExperimentKey(jurat.project.project_id, "broken"))
        await experiments.promote(conn, broken, "test", forced=False)
    assert (await jurat.request("POST", "/experiments", json=gated)).json()["code"] == "baseline_incomplete"
    assert (await jurat.post("/experiments", gated | {"force": True}))["baseline_name"] == "broken"
    assert (await jurat.post("/experiments", gated | {"gate": None}))["baseline_name"] is None


async def test_a_running_or_cancelled_experiment_is_no_baseline_even_by_force(jurat):
    cases, exact = await dataset(jurat, 1), await jurat.evaluator(EXACT)
    old = await Experiment.begin(jurat, cases, exact)
    body = {"dataset": cases, "evaluators": [exact], "force": True}
    for _ in ("running", "cancelled"):
        scores = await jurat.get(f"{old.path}/scorecard")
        for refused in (
            await jurat.request("POST", f"{old.path}/promote", params={"force": True}),
            await jurat.request("POST", "/experiments", json=body | {"baseline": old.name}),
            await jurat.request("POST", "/experiments", json=body | {"baseline_scores": scores}),
        ):
            assert (refused.status_code, refused.json().get("code")) == (409, "experiment_not_finished")
        await jurat.post(f"{old.path}/cancel")


@pytest.mark.slow
async def test_the_commands_refuse_a_crashed_baseline_without_force(jurat, tmp_path):
    await crashed_and_flawed(jurat)
    (gate := tmp_path / "gate.json").write_text(json.dumps(NO_WORSE))
    exported = await jurat.cli("experiments", "export", "broken", file := tmp_path / "broken.json")
    assert (exported.code, "12 crashed" in exported.err) == (0, True)
    for command, forced_code in (
        (("gates", "check", gate, "flawed", "--baseline", file), 3),
        (("experiments", "compare", "broken", "flawed"), 0),
        (("experiments", "promote", "broken"), 0),
    ):
        refused, forced = await jurat.cli(*command), await jurat.cli(*command, "--force")
        assert (refused.code, "--force" in refused.err, forced.code) == (2, True, forced_code)
    promoted = await jurat.cli("gates", "check", gate, "flawed")
    assert (promoted.code, "0 of 12 measured (12 crashed)" in promoted.out) == (3, True)


async def test_the_console_asks_before_it_uses_a_crashed_baseline(jurat):
    broken, *_ = await crashed_and_flawed(jurat)
    visitor, path = await signed_in(jurat), "/experiments/flawed?baseline=broken"
    assert "Compare anyway" in text_of(await visitor.get(path))
    assert "baseline 0 of 12 measured (12 crashed)" in await visitor.read(f"{path}&force=true")
    assert "Make it the baseline anyway" in text_of(await visitor.post("/experiments/broken/promote"))
    assert not (await jurat.get(broken.path))["is_baseline"]
    await visitor.post("/experiments/broken/promote?force=true")
    assert (await jurat.get(broken.path))["is_baseline"]


async def test_a_verdict_says_how_many_items_had_no_trace(judging):
    gate = {"requirements": [{"evaluator": "judge", "statistic": "pass_rate", "floor": 1}]}
    judge, cases = await judging.evaluator(GROUNDED, "judge"), await dataset(judging, 2)
    experiment = await Experiment.begin(judging, cases, judge, gate=gate)
    decision = (await experiment.finish(right(0), right(1)))["decision"]
    assert decision["reason"] == "Every requirement is met, but 2 of 2 items had no trace."
    assert "Gate pass 2 of 2 items had no trace" in await (await signed_in(judging)).read(experiment.path)


async def test_a_gate_with_too_many_requirements_is_refused(jurat):
    cases, exact = await dataset(jurat, 1), await jurat.evaluator(EXACT, "exact")
    body = {"dataset": cases, "evaluators": [exact], "gate": {"requirements": NO_WORSE["requirements"] * 201}}
    assert "at most 200" in (await jurat.request("POST", "/experiments", json=body)).text
