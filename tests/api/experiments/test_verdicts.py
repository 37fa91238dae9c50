from tests.support.client import GROUNDED
from tests.support.experiments import EXACT, Experiment, crashed, dataset, item, right, wrong

NO_WORSE = {"requirements": [{"evaluator": "exact", "statistic": "pass_rate", "max_regression": 0.1}]}


async def test_a_budget_that_ends_after_one_item_of_four_does_not_pass_the_gate(judging):
    await judging.set_budget(1)
    gate = {"requirements": [{"evaluator": "judge", "statistic": "pass_rate", "floor": 1}]}
    judge = await judging.evaluator(GROUNDED, "judge")
    experiment = await Experiment.begin(judging, await dataset(judging, 4), judge, gate=gate)
    report = await experiment.finish(*map(right, range(4)))
    coverage = report["summaries"][0]["coverage"]
    assert (coverage["measured"], coverage["items"], coverage["gaps"]) == (1, 4, {"over_budget": 3})
    assert report["decision"]["verdict"] == "inconclusive"
    assert "1 of 4 measured" in report["decision"]["reason"]


async def test_a_candidate_that_crashes_on_the_hard_items_does_not_beat_the_baseline(jurat):
    cases, exact = await dataset(jurat, 60), await jurat.evaluator(EXACT, "exact")
    easy, hard = list(map(right, range(20))), range(20, 60)
    baseline = await Experiment.begin(jurat, cases, exact)
    await baseline.finish(*easy, *((right if n % 2 else wrong)(n) for n in hard))
    await jurat.post(f"{baseline.path}/promote")
    report = await (await Experiment.begin(jurat, cases, exact, gate=NO_WORSE)).finish(
        *easy, *map(crashed, hard)
    )
    [difference] = report["comparison"]["differences"]
    assert (report["decision"]["verdict"], difference["change"], difference["pairs"]) == ("fail", "worse", 60)
    assert {each["item_id"] for each in difference["worse_items"] if each["crashed"]} == {
        f"item-{n}" for n in hard
    }


async def test_a_version_added_midway_changes_nothing_and_is_not_compared_with_the_first(jurat):
    cases, first = await dataset(jurat, 2), await jurat.evaluator(EXACT, "exact")
    old = await Experiment.begin(jurat, cases, first)
    await old.answer(right(0))
    await jurat.post("/evaluation/evaluators/exact/versions", {"config": EXACT | {"negate": True}})
    await old.finish(right(1))
    await jurat.post(f"{old.path}/promote")
    second = first | {"version": 2}
    new = await Experiment.begin(jurat, cases, second)
    assert (await new.finish(right(0), right(1)))["comparison"] is None

    results = await jurat.items("/evaluation/results")
    assert sorted((r["evaluator"]["version"], r["score"]) for r in results) == [
        (1, 1),
        (1, 1),
        (2, 0),
        (2, 0),
    ]
    compared = await jurat.request("GET", f"{new.path}/report", params={"baseline": old.name})
    body = {"dataset": cases, "evaluators": [second], "gate": NO_WORSE}
    gated = await jurat.request("POST", "/experiments", json=body)
    assert compared.json()["code"] == gated.json()["code"] == "not_comparable"


async def test_a_baseline_from_another_server_is_matched_by_digest_and_kept(jurat):
    other = await jurat.server.project()
    await dataset(other, 1)
    await other.evaluator({"check": "contains"}, "exact")
    await other.post("/evaluation/evaluators/exact/versions", {"config": EXACT})
    there = await Experiment.begin(other, await dataset(other, 40), {"evaluator_id": "exact", "version": 2})
    await there.finish(*map(right, range(40)))
    scores = await other.get(f"{there.path}/scorecard")

    exact = await jurat.evaluator(EXACT, "exact")
    here = await Experiment.begin(
        jurat, await dataset(jurat, 40), exact, gate=NO_WORSE, baseline_scores=scores
    )
    report = await here.finish(*map(right, range(40)))
    assert (report["decision"]["verdict"], report["comparison"]["baseline"]) == ("pass", there.name)
    assert (await jurat.request("GET", there.path)).status_code == 404


async def test_repetitions_of_an_item_count_once_and_a_missing_one_lowers_coverage(jurat):
    experiment = await Experiment.begin(
        jurat, await dataset(jurat, 2), await jurat.evaluator(EXACT), repetitions=2
    )
    report = await experiment.finish(right(0), right(0, repetition=2), wrong(1, repetition=2))
    [summary] = report["summaries"]
    assert (summary["pass_rate"]["estimate"], summary["coverage"]["gaps"]) == (0.5, {"not_run": 1})


async def test_what_could_never_give_a_report_is_refused_before_any_item_runs(jurat):
    cases, exact = await dataset(jurat, 1), await jurat.evaluator(EXACT, "other")
    judge = await jurat.evaluator(GROUNDED)

    async def refusal(*evaluators, **more):
        body = {"dataset": cases, "evaluators": evaluators, **more}
        return (await jurat.request("POST", "/experiments", json=body)).json()["detail"]

    assert "does not use 'exact'" in await refusal(exact, gate=NO_WORSE)
    assert "has only letters, digits" in await refusal(exact, experiment_id="feature/refunds")
    assert "reads one step" in await refusal(await jurat.evaluator({"expression": "step.duration_ms < 9"}))
    assert "jurat policy set" in await refusal(judge)
    await jurat.set_policy()
    assert "jurat budget set" in await refusal(judge)
    assert await jurat.items("/experiments") == []


async def test_only_a_finished_experiment_is_promoted(jurat):
    experiment = await Experiment.begin(jurat, await dataset(jurat, 1), await jurat.evaluator(EXACT))
    assert (await jurat.request("POST", f"{experiment.path}/promote")).status_code == 409
    await experiment.finish(right(0))
    assert (await jurat.get("/datasets/cases"))["baseline"] is None
    assert (await jurat.post(f"{experiment.path}/promote"))["is_baseline"]


async def test_a_tag_a_baseline_or_a_stop_that_cannot_work_is_refused_before_any_item_runs(jurat):
    exact = await jurat.evaluator(EXACT, "exact")
    slow = await jurat.evaluator({"measurement": "run.duration_ms"}, "slow")
    old = await Experiment.begin(jurat, await dataset(jurat, 1), exact)
    await old.finish(right(0))
    body = {"dataset": await dataset(jurat, 3), "evaluators": [exact, slow], "baseline": old.name}
    for requirement, message in (
        ({"evaluator": "exact", "floor": 1, "tags": ["vip"]}, "No item has the tag"),
        ({"evaluator": "exact", "max_regression": 0.1}, "only 1 of these 3 items"),
        ({"evaluator": "slow", "max_regression": 100}, "only at the end"),
    ):
        more = {"gate": {"requirements": [requirement]}, "stop_early": True}
        assert message in (await jurat.request("POST", "/experiments", json=body | more)).json()["detail"]


async def test_a_key_that_neither_stores_nor_reads_items_cannot_have_a_report_name_their_tags(jurat):
    cases, exact = await dataset(jurat, [item(0, tags=["vip"])]), await jurat.evaluator(EXACT, "exact")
    gate = {"requirements": [{"evaluator": "exact", "floor": 1, "each_tag": True}]}
    body = {"dataset": cases, "evaluators": [exact], "gate": gate}
    for scopes, status in ((["evaluate"], 403), (["evaluate", "configure"], 200)):
        caller = await jurat.with_scopes(*scopes)
        assert (await caller.request("POST", "/experiments", json=body)).status_code == status


async def test_the_report_says_why_a_promoted_baseline_was_passed_over(jurat):
    cases = await dataset(jurat, 1)
    main = await Experiment.begin(jurat, cases, await jurat.evaluator(EXACT, "exact"), experiment_id="main")
    await main.finish(right(0))
    await jurat.post(f"{main.path}/promote")
    gate = {"requirements": [{"evaluator": "other", "max_new_failures": 0}]}
    later = await Experiment.begin(
        jurat, cases, await jurat.evaluator({"check": "contains"}, "other"), gate=gate
    )
    [note] = (await later.finish(right(0)))["notes"]
    assert note.startswith("The promoted baseline main was not used. The experiments share no evaluator")
