"""The pages about experiments say what the report says, and each number opens the items that it counts."""

import json
import re

import pytest

from store.tables.experiments import experiments
from tests.api.experiments.test_pairwise import better, prefers_right_answers
from tests.support.client import GROUNDED
from tests.support.console import links, signed_in, text_of, two_experiments
from tests.support.experiments import EXACT, Experiment, crashed, dataset, item, right, wrong
from tests.support.spans import support_run

NO_NEW_FAILURES = {"requirements": [{"evaluator": "exact", "max_new_failures": 0}]}


async def run(jurat, cases, name, *answers, **terms):
    exact = {"evaluator_id": "exact", "version": 1}
    experiment = await Experiment.begin(jurat, cases, exact, experiment_id=name, **terms)
    await experiment.finish(*answers)
    return experiment


async def listed(visitor, path):
    """The ids on every page of a list of items."""
    ids = []
    while path:
        page = await visitor.get(path)
        assert page.status_code == 200, text_of(page)
        ids += re.findall(r'class="id row"[^>]*>([^<]*)', page.text)
        more = re.search(r'rel="next" href="([^"]*)"', page.text)
        path = more and path.partition("?")[0] + more[1].replace("&amp;", "&")
    return ids


async def overwrite(jurat, name, **values):
    own = experiments.update().filter_by(project_id=jurat.project.project_id, experiment_id=name)
    async with jurat.server.db.write() as conn:
        await conn.execute(own.values(values))


def heading(page):
    return " ".join(re.sub("<[^>]*>", "", re.search("<h1>(.*?)</h1>", page.text, re.S)[1]).split())


@pytest.mark.slow
async def test_nothing_lets_an_experiment_pass_its_gate_against_itself(jurat, tmp_path):
    cases, _ = await dataset(jurat, 2), await jurat.evaluator(EXACT, "exact")
    await run(jurat, cases, "main", right(0), right(1))
    await run(jurat, cases, "change", right(0), wrong(1), baseline="main", gate=NO_NEW_FAILURES)
    visitor = await signed_in(jurat)
    page = text_of(await visitor.follow(await visitor.get("/comparison?baseline=change&candidate=change")))
    assert "cannot be its own baseline" in page and "Gate fail" in page and "change against main" in page
    report = await jurat.get("/experiments/change/report", baseline="change")
    assert (report["decision"]["verdict"], report["comparison"]["baseline"]) == ("fail", "main")
    assert (await jurat.get("/experiments/change/items", baseline="change", mark="worse"))["total"] == 1

    async def check(limit, experiment, *more):
        (gate := tmp_path / "gate.json").write_text(
            json.dumps({"requirements": [{"evaluator": "exact", **limit}]})
        )
        ran = await jurat.cli("gates", "check", gate, experiment, *more)
        assert ("cannot be its own baseline" in ran.err) == bool(more)
        return ran.code

    await run(jurat, cases, "same", right(0), wrong(1), baseline="change")
    page = await visitor.read("/experiments/change?baseline=same")
    assert "Against same, it would pass the gate" in page and "Gate pass" not in page
    await jurat.cli("experiments", "export", "change", scores := tmp_path / "scores.json")
    await jurat.post("/experiments/change/promote")
    none_new, itself = {"max_new_failures": 0}, ("--baseline", f"{tmp_path}/./scores.json")
    assert await check(none_new, "change") == 1
    assert await check(none_new, "change", "--baseline", "change") == 1
    assert await check(none_new, "same", "--baseline", "same") == 0
    assert await check(none_new, scores, *itself) == 1
    assert await check({"max_regression": 0.9}, scores, *itself) == 3
    assert await check({"max_new_failures": 1}, scores, *itself) == 0
    ran = await jurat.cli("experiments", "compare", "change", "change")
    assert (ran.code, "compared with itself" in ran.err) == (0, True)


async def test_a_badge_follows_its_experiment_and_an_unfinished_one_is_no_baseline(jurat):
    cases, exact = await dataset(jurat, 1), await jurat.evaluator(EXACT, "exact")
    await run(jurat, cases, "main", right(0))
    await jurat.post("/experiments/main/promote")
    for name in ("dropped", "going"):
        await Experiment.begin(jurat, cases, exact, experiment_id=name)
    await jurat.post("/experiments/dropped/cancel")
    visitor = await signed_in(jurat)
    page = await visitor.get("/experiments/dropped")
    assert heading(page) == "dropped cancelled against main baseline"
    for each in (page, await visitor.get("/experiments")):
        options = re.search(r'<select name="baseline".*?</select>', each.text, re.S)[0]
        assert re.findall('value="(.*?)"', options) == ["main"]
    assert "cannot be a baseline" in text_of(await visitor.get("/experiments/main?baseline=going"))


async def test_a_baseline_that_was_resumed_is_marked_and_the_list_gives_up_its_verdict(judging):
    cases, _ = await dataset(judging, 2), await judging.evaluator(EXACT, "exact")
    await run(judging, cases, "main", right(0), wrong(1))
    await run(judging, cases, "change", right(0), wrong(1), baseline="main", gate=NO_NEW_FAILURES)
    assert (await judging.items("/experiments"))[0]["gate_verdict"] == "pass"
    await overwrite(judging, "main", state="running", finished_at=None, due_at=None)
    page = await (await signed_in(judging)).get("/experiments/change")
    assert heading(page) == "change against main running"
    assert "The baseline main was resumed" in text_of(page)
    assert (await judging.items("/experiments"))[0]["gate_verdict"] == "fail"


async def test_the_list_works_each_verdict_out_once_and_again_after_an_erasure(judging):
    run_id = await judging.ingest(support_run())
    cases = await dataset(judging, [item(0), item(1, source_run_id=run_id)])
    await judging.evaluator(EXACT, "exact")
    await run(judging, cases, "change", right(0), wrong(1), gate=NO_NEW_FAILURES)
    scratch = await judging.post("/datasets/scratch", {"items": [item(0)]})
    await run(judging, {"dataset_id": scratch["dataset_id"], "version": 1}, "verify-1", right(0))
    visitor = await signed_in(judging)
    page = await visitor.read("/experiments")
    assert "change fail" in page and "verify-1" not in page
    # Only a verdict that is remembered, and not worked out again, can be this one.
    await overwrite(judging, "change", gate_verdict="pass")
    assert re.search("verify-1 no gate.*change pass", await visitor.read("/experiments?scratch=true"))

    erased = await judging.request("DELETE", f"/runs/{run_id}/content", params={"copies": True})
    assert erased.is_success, erased.text
    verdict = (await judging.get("/experiments/change/report"))["decision"]["verdict"]
    assert verdict == "inconclusive" and f"change {verdict}" in await visitor.read("/experiments")


async def test_every_item_that_got_worse_has_a_link_and_the_gates_interval_is_explained(judging):
    await two_experiments(judging, items=120)
    visitor, worse = await signed_in(judging), [f"item-{n}" for n in range(60, 120)]
    page = await visitor.get("/experiments/after?baseline=before")
    assert "60 items got worse" in text_of(page) and "can be wider than the 95% intervals" in text_of(page)
    assert "what the gate would say against before" in text_of(page)
    for text in ("Open all 60", "Open all failing items"):
        assert await listed(visitor, links(page, text)[0]) == worse
    [answers] = links(await visitor.get(links(page, "Open all 60")[0]), "item-60")
    assert re.search("Outputyes .*Outputno", await visitor.read(answers))


async def test_items_are_filtered_by_what_became_of_them_and_by_tag(judging):
    cases = await dataset(judging, [item(n, tags=["refunds"] if n < 2 else []) for n in range(5)])
    await judging.evaluator(EXACT, "exact")

    def twice(*answers):
        return [each | {"repetition": n} for each in answers for n in (1, 2)]

    await run(judging, cases, "main", *twice(right(0), wrong(1), right(2), right(3), right(4)), repetitions=2)
    gate = {"requirements": [{"evaluator": "exact", "max_new_failures": 0, "each_tag": True}]}
    answers = [*twice(wrong(0), right(1), crashed(2)), right(3), wrong(3, repetition=2)]
    await run(judging, cases, "change", *answers, repetitions=2, baseline="main", gate=gate)
    visitor = await signed_in(judging)
    page = await visitor.get("/experiments/change?group_by=tags")
    opened = {
        "Worse": [0, 2, 3],
        "Better": [1],
        "Failing": [0, 2, 3],
        "Not scored": [4],
        "Crashed": [2],
        "Open all flaky items": [3],
        r"exact \[refunds\]": [0, 1],
        r"exact \[\(no tag\)\]": [2, 3, 4],
        "refunds": [0, 1],
    }
    for text, numbers in opened.items():
        assert await listed(visitor, links(page, text)[0]) == [f"item-{n}" for n in numbers], text
    assert "2 such answers, in 1 item" in await visitor.read(links(page, "Crashed")[0])
    assert "pass^2" in text_of(page) and "The outputs of change and main are not kept" in text_of(page)
    found = await judging.get("/experiments/change/items", mark="worse", tag="refunds")
    assert (found["total"], found["items"][0]["scores"][0]["outcomes"]) == (1, {"fail": 2})

    path = "/experiments/change/items?evaluator_id=+exact@1&tag=refunds+"
    assert "question-1" in await visitor.read(path)
    assert "No item has the metadata" in (bad := text_of(await visitor.get("/experiments/change?group_by=x")))
    assert "Gate fail" in bad
    for query in ("mark=odd", "evaluator_id=odd", "cursor=odd"):
        refused = await visitor.get(f"/experiments/change/items?tag=refunds&{query}")
        assert (refused.status_code, 'name="tag" value="refunds"' in refused.text) == (400, True)
    await judging.set_policy(model_transcript={"read": "deny"})
    assert "item-1" in (withheld := await visitor.read(path)) and "question-1" not in withheld


async def test_each_count_of_a_pairwise_judge_opens_its_pairs(judging, model):
    model.script = prefers_right_answers
    cases, _ = await dataset(judging, 4), await judging.evaluator(EXACT, "exact")
    await judging.put("/experiment-settings", {"keep_outputs": True})
    await run(judging, cases, "main", wrong(0), right(1), right(2), right(3))
    pairs = await Experiment.begin(judging, cases, await better(judging), baseline="main")
    await pairs.finish(right(0), wrong(1), right(2), crashed(3))
    visitor = await signed_in(judging)
    page = await visitor.get(pairs.path)
    for number, text in enumerate(("1 wins", "1 losses", "1 order-dependent", "1 crashes")):
        assert await listed(visitor, links(page, text)[0]) == [f"item-{number}"]
    [pair] = links(await visitor.get(links(page, "1 wins")[0]), "item-0")
    assert re.search("Outputno idea.*Outputanswer-0.*It is clearer", await visitor.read(pair))


async def test_score_the_rest_judges_only_what_the_budget_had_refused(judging, model):
    cases, judge = await dataset(judging, 3), await judging.evaluator(GROUNDED, "grounded")
    await judging.set_budget(1)
    experiment = await Experiment.begin(judging, cases, judge)
    await experiment.finish(right(0), right(1), right(2))
    visitor = await signed_in(judging)
    page = await visitor.get(experiment.path)
    assert "Score the rest" in text_of(page)
    assert len(await listed(visitor, links(page, "Not scored")[0])) == 2
    await judging.set_budget()
    assert (await visitor.post(f"{experiment.path}/resume")).status_code == 303
    await experiment.reaches("finished", resumable=0)
    page = await visitor.get(experiment.path)
    assert "Score the rest" not in text_of(page) and not links(page, "Not scored")
    assert len(model.requests) == 3
