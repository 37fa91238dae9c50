import json

import pytest

from tests.support.console import signed_in
from tests.support.experiments import EXACT, Experiment, dataset, item, right, wrong

NOTHING_NEW = {"requirements": [{"evaluator": "exact", "max_new_failures": 0}]}


@pytest.mark.slow
async def test_a_promoted_baseline_outlives_edits_to_its_dataset_on_the_server_and_in_files(jurat, tmp_path):
    exact = await jurat.evaluator(EXACT, "exact")
    main = await Experiment.begin(jurat, await dataset(jurat, 4), exact, experiment_id="main")
    await main.finish(right(0), right(1), right(2), wrong(3))
    await jurat.post(f"{main.path}/promote")

    cases = await dataset(jurat, [item(0, id="renamed"), item(1), item(2), item(4)])
    new = await Experiment.begin(jurat, cases, exact, gate=NOTHING_NEW, repetitions=2, experiment_id="new")
    twice = [wrong(0, item_id="renamed"), right(1), wrong(4)]
    answers = [each | {"repetition": n} for each in twice for n in (1, 2)]
    report = await new.finish(*answers, right(2), wrong(2, repetition=2))
    assert report["decision"]["failing_items"] == [
        {"evaluator": "exact", "item_id": item_id, "status": status, "passed": passed, "trials": 2}
        for item_id, status, passed in (
            ("renamed", "broken", 0),
            ("item-4", "added", 0),
            ("item-2", "flaky", 1),
        )
    ]
    assert report["comparison"]["items"]["removed_failing"] == ["item-3"]

    visitor = await signed_in(jurat)
    page = await visitor.read(new.path)
    for text in (
        "about this suite",
        "renamed exact: broken",
        "1 flaky item",
        "removed while failing",
        "pass^2",
    ):
        assert text in page
    link = "/item?id=renamed&baseline=main&baseline_item=item-0"
    assert link.replace("&", "&amp;") in (await visitor.get(new.path)).text
    assert (await visitor.get(new.path + link)).status_code == 200

    (tmp_path / "gate.json").write_text(json.dumps(NOTHING_NEW))
    for each in (main, new):
        (tmp_path / f"{each.name}.json").write_text(json.dumps(await jurat.get(f"{each.path}/scorecard")))
    for names in (["new"], ["new.json", "--baseline", "main.json"]):
        ran = await jurat.cli("gates", "check", "gate.json", *names, "--json", cwd=tmp_path)
        assert (ran.code, json.loads(ran.out)["decision"]) == (1, report["decision"])


async def test_a_scorecard_names_tags_only_if_the_gate_asks_for_each(jurat):
    exact = await jurat.evaluator(EXACT, "exact")
    cases = await dataset(jurat, [item(0, tags=["refunds"]), item(1, tags=["status"])])
    for scope, tags in (({"tags": ["refunds"]}, ["refunds"]), ({"each_tag": True}, ["refunds", "status"])):
        gate = {"requirements": [{"evaluator": "exact", "floor": 1, **scope}]}
        experiment = await Experiment.begin(jurat, cases, exact, gate=gate)
        decision = (await experiment.finish(right(0), wrong(1)))["decision"]
        assert [each["tag"] for each in decision["findings"]] == tags
        text = (await jurat.request("GET", f"{experiment.path}/scorecard")).text
        assert ("status" in text) == (decision["verdict"] == "fail") == ("each_tag" in scope)
        assert "question-" not in text


async def test_a_k_above_the_repetitions_is_refused_before_the_run(jurat):
    gate = {"requirements": [{"evaluator": "exact", "statistic": "pass^3", "floor": 0.5}]}
    body = {"dataset": await dataset(jurat, 1), "evaluators": [await jurat.evaluator(EXACT, "exact")]}
    refused = await jurat.request("POST", "/experiments", json=body | {"gate": gate, "repetitions": 2})
    assert (refused.status_code, "at least 3 repetitions" in refused.text) == (400, True)
